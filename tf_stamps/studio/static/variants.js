// The strip of variants for the selected object, and the slider between the last two picked.

import { onPhoto } from "./api.js";
import { $, button, showBlob } from "./dom.js";
import { commit, edit, preview, randomSeed, selected } from "./scene.js";

const COUNT = 6;
const SETTLE_MS = 250; // thumbnails wait, so that the object itself comes first
const SEEDS = ["shape_seed", "texture_seed"];
let strip = { id: null, seeds: [] };
let timer;

// A seed is a number, or a blend: [first, second, amount].
const nearest = (seed) => (Array.isArray(seed) ? seed[seed[2] <= 0.5 ? 0 : 1] : seed);
const isBlend = (object) => SEEDS.some((name) => Array.isArray(object[name]));
const mapSeeds = (make) => Object.fromEntries(SEEDS.map((name) => [name, make(name)]));

export function moreVariants() {
  strip = { id: null, seeds: [] };
  drawVariants();
}

async function loadThumbnails(object, look) {
  for (const [index, seeds] of strip.seeds.entries()) {
    const response = await onPhoto("object?side=160", JSON.stringify({ ...object, ...seeds, part_seeds: {} }));
    const blob = await response.blob();
    if (strip.look !== look) return;
    showBlob($("#variants").children[index].firstChild, blob);
  }
}

function variantButton(seeds, index) {
  const pick = () => edit({ ...mapSeeds((name) => [nearest(selected()[name]), seeds[name], 1]), part_seeds: {} });
  const element = button("", false, pick);
  element.setAttribute("aria-label", `Variant ${index + 1}`);
  element.append(Object.assign(new Image(), { alt: "" }));
  return element;
}

export function drawVariants() {
  const object = selected();
  if (!object) return;
  if (strip.id !== object.id) {
    strip = { id: object.id, seeds: Array.from({ length: COUNT }, () => mapSeeds(randomSeed)) };
    for (const image of $("#variants").querySelectorAll("img")) URL.revokeObjectURL(image.src);
    $("#variants").replaceChildren(...strip.seeds.map(variantButton));
  }
  strip.seeds.forEach((seeds, index) => {
    const isUsed = [object.texture_seed].flat().includes(seeds.texture_seed);
    $("#variants").children[index].setAttribute("aria-pressed", isUsed);
  });
  $("#blend").disabled = !isBlend(object);
  $("#blend").value = object.texture_seed[2] ?? object.shape_seed[2] ?? 0;

  const look = JSON.stringify([strip.seeds, object.box, object.flip, object.variety]);
  if (strip.look === look) return;
  strip.look = look;
  clearTimeout(timer);
  timer = setTimeout(() => loadThumbnails(object, look), SETTLE_MS);
}

$("#blend").oninput = ({ target }) => {
  const slide = (seed) => (Array.isArray(seed) ? [seed[0], seed[1], target.valueAsNumber] : seed);
  preview(mapSeeds((name) => slide(selected()[name])));
};
$("#blend").onchange = () => commit();
