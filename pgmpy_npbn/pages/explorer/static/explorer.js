// The server works out and draws every page. This script fetches the next one, and changes the present one to match.

const RETRY_MILLISECONDS = 2000;
const PAUSE_MILLISECONDS = 1500;

let running = null; // the request under way
let waiting = null; // the newest request since then; any before it are dropped
let retry = null;
let held = null; // what the pointer is pressing
let remembered = false; // whether the drag under way already has its entry in the history

const byId = (id) => document.getElementById(id);
const controls = () => [...document.querySelectorAll("input, select")];

// `source` is the control that the user is editing, if there is one.
function ask({ address, source, fromHistory } = {}) {
  address ??= `/?${new URLSearchParams(new FormData(byId("question")))}`;
  show({ address, source, fromHistory, values: new Map(controls().map((control) => [control, control.value])) });
}

// Requests go one at a time, so an old answer can never replace a newer one.
async function show(request) {
  clearTimeout(retry);
  if (running) {
    waiting = request.address === running.address && request.source && running.source ? null : request;
    return;
  }
  for (running = request; running; [running, waiting] = [waiting, null]) {
    const page = await load(running.address);
    if (!page?.getElementById("question")) markStale(page, running);
    else if (!waiting || running.source?.type === "range") draw(page, running); // a drag shows its steps
  }
}

async function load(address) {
  try {
    return new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  } catch {
    return null;
  }
}

function markStale(page, request) {
  const reason = page ? (page.getElementById("reason")?.textContent ?? "The explorer failed.") : "Is the explorer still running?";
  byId("stale").textContent = `No answer, so these figures are out of date. ${reason}`;
  document.body.classList.add("is-stale");
  retry = setTimeout(() => show(request), RETRY_MILLISECONDS);
}

function draw(page, request) {
  document.title = page.title;
  morph(document.body, page.body, request);
  loadNetwork();
  const { address } = document.body.dataset;
  if (!request.fromHistory && !waiting && address !== location.pathname + location.search) {
    history[remembered ? "replaceState" : "pushState"](null, "", address);
    remembered = request.source?.type === "range";
  }
}

// Make `old` like `fresh`. Elements stay in place, so a control never loses its focus, its text or its drag.
function morph(old, fresh, request) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.nodeName === "INPUT" || old.nodeName === "SELECT") {
    morphControl(old, fresh, request);
  } else if (old.nodeName === "FORM") {
    // A field named "children" or "attributes" hides the form's own property of that name.
    morph(byId("panel"), fresh.ownerDocument.getElementById("panel"), request);
  } else {
    copyAttributes(old, fresh);
    if (old.id !== "network") morphChildren(old, fresh, request);
  }
  return old;
}

function morphChildren(old, fresh, request) {
  const present = [...old.childNodes];
  const unnamed = present.filter((node) => !idOf(node));
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = idOf(node) ? present.find((other) => idOf(other) === idOf(node)) : unnamed.shift();
    return twin?.nodeName === node.nodeName ? morph(twin, node, request) : node;
  });
  if (wanted.length === present.length && wanted.every((node, place) => node === present[place])) return;

  // Moving an element would end its use as surely as replacing it, so the others are moved around it.
  const place = wanted.findIndex((node) => node.contains(held ?? document.activeElement));
  if (place < 0) return old.replaceChildren(...wanted);
  for (const node of present) if (node !== wanted[place]) node.remove();
  wanted[place].before(...wanted.slice(0, place));
  wanted[place].after(...wanted.slice(place + 1));
}

const idOf = (node) => (node.nodeType === Node.ELEMENT_NODE ? Element.prototype.getAttribute.call(node, "id") : null);

function morphControl(old, fresh, { values, source }) {
  if (old.type === "range" && (old === held || old === source)) return;
  const isUntouched = old.value === values.get(old); // otherwise the user has changed it since the request left
  const value = isUntouched ? fresh.value : old.value;
  copyAttributes(old, fresh);
  if (old.options && optionsOf(old) !== optionsOf(fresh)) old.replaceChildren(...fresh.childNodes);
  if (old.value !== value) old.value = value;
}

const optionsOf = (select) => Array.from(select.options, (option) => option.value + option.text).join();

function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

let networkSource = null;
let networkTimer = null;

// The picture takes longer to lay out than an answer does, so it comes by itself: once it is in sight, or in a pause.
async function loadNetwork({ inPause } = {}) {
  clearTimeout(networkTimer);
  const holder = byId("network");
  const { source } = holder.dataset;
  if (source === networkSource) return;
  holder.replaceChildren();
  networkSource = null;
  if (!inPause && holder.getBoundingClientRect().top > innerHeight + 200) {
    networkTimer = setTimeout(loadNetwork, PAUSE_MILLISECONDS, { inPause: true });
    return;
  }
  networkSource = source;
  const figure = (await load(source))?.querySelector("figure");
  if (source !== networkSource) return;
  if (figure) holder.replaceChildren(figure);
  else networkSource = null;
}

function setField(control, text) {
  byId(control.dataset.field).value = text;
  ask({ source: control });
}

function nearestStop(slider) {
  const distance = (stop) => Math.abs(stop - slider.value);
  const stops = JSON.parse(slider.dataset.stops);
  return stops.length ? stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best)) : slider.value;
}

addEventListener("input", ({ target }) => {
  if (target.type === "range") setField(target, nearestStop(target));
});
addEventListener("change", ({ target }) => {
  // Another row starts from its own values.
  if (target.id === "pick-row") for (const field of document.querySelectorAll(".controls [name]")) field.value = "";
  if (target.type !== "range") ask({ source: target });
});
addEventListener("click", (event) => {
  if (event.target.matches("button[data-field]")) setField(event.target, "");
  if (event.target.id === "clear-all") {
    event.preventDefault();
    ask({ address: event.target.href });
  }
});
addEventListener("submit", (event) => {
  event.preventDefault();
  ask({ source: document.activeElement });
});
addEventListener("popstate", () => ask({ address: location.href, fromHistory: true }));
addEventListener("pointerdown", ({ target }) => (held = target.type === "range" ? target : null));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (held = null));
for (const gesture of ["pointerdown", "keydown"]) addEventListener(gesture, () => (remembered = false));
for (const move of ["scroll", "resize"]) addEventListener(move, loadNetwork, { passive: true });
loadNetwork();
