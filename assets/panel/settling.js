// A button that has just appeared or moved takes no click, since that was meant for whatever was there before.

const SETTLING = 500;

/** @type {WeakMap<Element, {place: string, since: number}>} */
const seen = new WeakMap();
let answered = 0;

/** Marks each answering button with whether it is settled. Scrolling moves nothing. */
export function settle() {
  const now = performance.now();
  for (const button of document.querySelectorAll(".answer")) {
    const { left, top, width } = button.getBoundingClientRect();
    // A row that sticks to the window's edge moves only with its card.
    const card = button.closest(".stuck")?.parentElement;
    const place = [left + scrollX, width, ...(card ? [card.offsetTop, card.offsetHeight] : [top + scrollY])].map(Math.round).join();
    const before = seen.get(button);
    const since = before?.place === place ? before.since : now;
    seen.set(button, { place, since });
    button.ariaDisabled = String(now - Math.max(since, answered) < SETTLING);
  }
}

/** Makes every button wait, as after an answer. */
export function unsettle() {
  answered = performance.now();
}

/** @param {MouseEvent} event */
function guard(event) {
  const button = event.target instanceof Element && event.target.closest(".answer");
  if (!button) {
    return;
  }
  settle();
  if (button.ariaDisabled === "true" || event.detail > 1) {
    event.stopPropagation();
  } else {
    unsettle();
  }
}

addEventListener("click", guard, { capture: true });
setInterval(settle, 50);
