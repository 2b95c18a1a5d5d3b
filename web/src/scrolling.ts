// Keeps in view what the address means: the card that `show` names, or after a reload or Back the place where the reader
// was. Tables come one by one and push each other down, so the view is held there until the reader moves it.
let held: { card: string; top: number | undefined } | undefined;

function restore(): void {
  if (held?.top !== undefined) scrollTo(0, held.top);
  else if (held?.card) document.querySelector(`[data-card="${CSS.escape(held.card)}"]`)?.scrollIntoView();
}

export function holdView(card: string, top?: number): void {
  held = { card, top };
  requestAnimationFrame(restore);
}

export function watchScrolling(content: Element): void {
  let unsaved: number | undefined;
  const save = () => {
    clearTimeout(unsaved);
    if (!held) history.replaceState({ top: scrollY }, "");
  };
  history.scrollRestoration = "manual";
  new ResizeObserver(restore).observe(content);
  for (const move of ["wheel", "touchstart", "pointerdown", "keydown"])
    addEventListener(move, () => (held = undefined), { capture: true, passive: true });
  addEventListener("click", save, { capture: true });
  addEventListener("scroll", () => {
    clearTimeout(unsaved);
    unsaved = setTimeout(save, 200);
  });
}
