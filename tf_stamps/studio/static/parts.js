// A button for each part of the selected object, which paints that part anew.

import { onPhoto } from "./api.js";
import { $, button, showBlob } from "./dom.js";
import { edit, randomSeed, selected } from "./scene.js";

const SETTLE_MS = 250; // thumbnails wait, so that the object itself comes first
let wanted = null;
let timer;

function partButton(part) {
  const repaint = () => edit({ part_seeds: { ...selected().part_seeds, [part]: randomSeed() } });
  const element = button("", false, repaint);
  element.setAttribute("aria-label", `Repaint part ${part}`);
  element.append(Object.assign(new Image(), { alt: "" }));
  return element;
}

async function load(look) {
  const { pictures } = await (await onPhoto("parts", look)).json();
  if (wanted !== look) return;
  $("#part-list").hidden = !pictures.length;
  if ($("#parts").children.length !== pictures.length) {
    $("#parts").replaceChildren(...pictures.map((_, index) => partButton(index + 1)));
  }
  pictures.forEach((base64, index) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    showBlob($("#parts").children[index].firstChild, new Blob([bytes], { type: "image/png" }));
  });
}

export function drawParts() {
  const look = selected() && JSON.stringify(selected());
  if (look === wanted) return;
  wanted = look;
  clearTimeout(timer);
  if (look) timer = setTimeout(() => load(look), SETTLE_MS);
}
