// The two texts, with doubtful sentences marked. Pointing at a word lights up its partners in the other text.

import { byId, make } from "./dom.js";

const source = byId("source"), mirror = byId("mirror"), translation = byId("translation");
const boxes = [byId("source-box"), translation];
const HINT = "Point at a word, or use the arrow keys in the translation, to see the words that it goes with.";
let partners = new Map(); // a word's element, and the elements of its partners
let lit = [];

// The text as nodes, with an element for each of the parts, which stand in it in order. A part that is not there
// gets an element that is never shown.
function divide(text, parts, fill = (part) => [part]) {
  const nodes = document.createDocumentFragment();
  let done = 0;
  const elements = parts.map((part, at) => {
    const element = make("span", {}, ...fill(part, at)), start = text.indexOf(part, done);
    if (start >= 0) {
      nodes.append(text.slice(done, start), element);
      done = start + part.length;
    }
    return element;
  });
  nodes.append(text.slice(done));
  return { nodes, elements };
}

function draw(box, text, sentences, side, wordsOfSide) {
  const words = [];
  const { nodes, elements } = divide(text, sentences.map((each) => each[side]), (sentence, at) => {
    const divided = divide(sentence, sentences[at][wordsOfSide] ?? []);
    words.push(divided.elements);
    return [divided.nodes];
  });
  box.replaceChildren(nodes);
  return { elements, words };
}

export function showTexts(text, sentences) {
  const from = draw(mirror, source.value, sentences, "source", "sourceWords");
  const to = draw(translation, text, sentences, "text", "words");
  partners = new Map();
  sentences.forEach(({ doubts, links = [] }, at) => {
    if (doubts.length) Object.assign(to.elements[at], { className: "doubtful", title: doubts.join("; ") });
    for (const word of [...from.words[at], ...to.words[at]]) {
      word.className = "word";
      partners.set(word, []);
    }
    for (const [i, j] of links) {
      partners.get(from.words[at][i]).push(to.words[at][j]);
      partners.get(to.words[at][j]).push(from.words[at][i]);
    }
  });
  light();
}

// The source has changed, so the links no longer hold.
export function forgetLinks() {
  mirror.textContent = source.value;
  partners = new Map();
  light();
}

function light(word) {
  for (const each of lit) each.classList.remove("lit");
  lit = partners.has(word) ? [word, ...partners.get(word)] : [];
  for (const each of lit) each.classList.add("lit");
  if (lit[1]) reveal(lit[1]);
  // The partners are also named, for a screen reader or a small screen.
  const [own, ...others] = lit.map((each) => each.textContent);
  const named = [make("bdi", {}, own), others.length ? " goes with " : " has no clear partner", make("bdi", {}, others.join(" "))];
  byId("partners").replaceChildren(...(lit.length ? named : partners.size ? [HINT] : []));
}

// Scrolls only the word's box: the page must stay still under the pointer.
function reveal(word) {
  const box = boxes.find((each) => each.contains(word));
  if (!box) return;
  const inner = word.getBoundingClientRect(), outer = box.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 2;
}

function point({ clientX, clientY }) {
  const word = document.elementsFromPoint(clientX, clientY).find((each) => partners.has(each));
  if (word !== lit[0]) light(word);
}

for (const box of [source, translation]) {
  box.addEventListener("pointermove", point);
  box.addEventListener("pointerdown", point);
  box.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && light());
}

translation.addEventListener("keydown", (event) => {
  const forward = translation.matches(":dir(rtl)") ? -1 : 1;
  const step = { ArrowRight: forward, ArrowLeft: -forward }[event.key];
  if (!step || event.altKey || event.metaKey || !partners.size) return;
  event.preventDefault();
  const words = [...translation.querySelectorAll(".word")], at = words.indexOf(lit[0]);
  light(words[at < 0 ? 0 : at + step] ?? lit[0]);
  lit[0]?.scrollIntoView({ block: "nearest" });
});

// The box that the visitor is using leads, and the other scrolls to the same share of its text.
let leader;
for (const [box, other] of [boxes, [...boxes].reverse()]) {
  for (const name of ["pointermove", "pointerdown", "wheel", "keydown", "input"]) {
    box.addEventListener(name, () => (leader = box), { passive: true });
  }
  box.addEventListener("scroll", () => {
    const range = (each) => each.scrollHeight - each.clientHeight;
    if (leader === box) other.scrollTop = (box.scrollTop / range(box)) * range(other);
  });
}
