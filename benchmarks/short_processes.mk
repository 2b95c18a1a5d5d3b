# Three short processes for each of TARGETS targets, as in a build or a configure script.
all: $(addprefix t,$(shell seq $(TARGETS)))
t%:
	@echo $@ | cat > /dev/null
