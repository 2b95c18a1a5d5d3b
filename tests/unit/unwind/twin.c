int call_back(void (*function)(void)) {
    function();
    return NUMBER;
}
