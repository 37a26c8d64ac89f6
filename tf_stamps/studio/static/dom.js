// Small pieces of the page that every part uses. Names only ever go in as text.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function button(text, pressed, onclick) {
  const element = Object.assign(document.createElement("button"), { textContent: text, onclick });
  element.setAttribute("aria-pressed", pressed);
  return element;
}

export function showBlob(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

let noticeTimer;

export function notify(text, isError = false) {
  Object.assign($("#notice"), { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").hidden = true), isError ? 9000 : 5000);
}
