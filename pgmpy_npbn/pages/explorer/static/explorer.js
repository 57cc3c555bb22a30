// The server works out and draws every page. This script fetches the next one, and changes the present one to match.
// The controls are in no <form>, whose own properties a column called "children" or "nodeName" would hide.

const RETRY_MILLISECONDS = 2000;
const PAUSE_MILLISECONDS = 1500;

let running = null; // the request under way
let waiting = null; // the newest request since then; any before it are dropped
let retry = null;
let held = null; // what the pointer is pressing
let remembered = false; // whether the drag under way already has its entry in the history

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

// `source` is the control that the user is editing, if there is one. `without` is a control to leave out.
function ask({ address, source, without, fromHistory } = {}) {
  const fields = all("main [name]").filter((control) => control.value && control !== without);
  address ??= `/?${new URLSearchParams(fields.map(({ name, value }) => [name, value]))}`;
  show({ address, source, fromHistory, values: new Map(all("input, select").map((control) => [control, control.value])) });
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
    if (!page?.getElementById("monitors")) markStale(page, running);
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
  filterVariables();
  loadParts();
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
    if (!old.classList.contains("local")) morphControl(old, fresh, request);
  } else {
    copyAttributes(old, fresh);
    if (!old.dataset.source) morphChildren(old, fresh, request);
  }
  return old;
}

function morphChildren(old, fresh, request) {
  const present = [...old.childNodes];
  const named = new Map(present.map((node) => [node.id, node]));
  const unnamed = present.filter((node) => !node.id);
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = node.id ? named.get(node.id) : unnamed.shift();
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

// The parts that take longer than an answer come by themselves: the ranking, a row's reasons, and the network.
const shown = new WeakMap();
const loading = new WeakSet();
let pages = 1;
let pause = null;

function loadParts() {
  clearTimeout(pause);
  for (const part of all("[data-source]")) {
    part.classList.toggle("is-behind", shown.get(part) !== sourceOf(part));
    if (part.id !== "network" || part.getBoundingClientRect().top < innerHeight + 200) loadPart(part);
    else pause = setTimeout(loadPart, PAUSE_MILLISECONDS, part); // so that it is there for the printer
  }
}

function sourceOf(part) {
  if (part.id !== "rows") return part.dataset.source;
  const search = new URLSearchParams({ find: byId("find-row").value, pages });
  return part.dataset.source.replace("?", `?${search}&${byId("row-order").value}`);
}

async function loadPart(part) {
  const source = sourceOf(part);
  if (shown.get(part) === source || loading.has(part)) return;
  loading.add(part);
  const content = (await load(source))?.getElementById("part");
  loading.delete(part);
  if (source !== sourceOf(part)) return loadPart(part);
  if (!content) return;
  morphChildren(part, content);
  part.classList.remove("is-behind");
  if ("pending" in content.dataset) loadPart(part);
  else shown.set(part, source);
}

function filterVariables() {
  const text = byId("find-variable")?.value.trim().toLowerCase() ?? "";
  for (const box of all(".monitor")) box.hidden = !box.querySelector("hgroup").textContent.toLowerCase().includes(text);
}

function setField(control, text) {
  byId(control.dataset.field).value = text;
  ask({ source: control });
}

function nearestStop(slider) {
  const distance = ([value]) => Math.abs(value - slider.value);
  const stops = JSON.parse(slider.dataset.stops);
  return stops.length ? stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best))[1] : slider.value;
}

// Another row starts from its own values.
function loadRow(button) {
  for (const field of all(".controls [name], #set-aside [name]")) field.value = "";
  byId("row").value = button.dataset.row;
  ask({ source: button });
}

// Another model keeps the person, the edits and a target that was chosen, but has its own default target.
function pickModel(picker) {
  const [row, target] = [byId("row"), byId("pick-target")];
  if (row.value && row.dataset.identity) row.value = row.dataset.identity;
  ask({ source: picker, without: target.value === target.dataset.default ? target : null });
}

// Following the link would be a step in the history, which would undo what was just typed.
function showVariable(link) {
  if (byId("find-variable")) byId("find-variable").value = "";
  filterVariables();
  const box = byId(link.getAttribute("href").slice(1));
  box.scrollIntoView();
  box.focus({ preventScroll: true });
}

addEventListener("input", ({ target }) => {
  if (target.type === "range") setField(target, nearestStop(target));
  if (target.id === "find-variable") filterVariables();
  if (target.id === "find-row" || target.id === "row-order") {
    pages = 1;
    loadParts();
  }
});
addEventListener("change", ({ target }) => {
  if (target.id === "pick-target" && byId("pick-explain")) byId("pick-explain").value = "";
  if (target.classList.contains("model")) pickModel(target);
  else if (target.name) ask({ source: target });
});
addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("input[name]")) ask({ source: target });
});
addEventListener("click", (event) => {
  const control = event.target.closest("button, a");
  if (control?.matches("[href^='#'], #clear-all")) event.preventDefault();
  if (control?.matches("[href^='#']")) showVariable(control);
  else if (control?.id === "clear-all") ask({ address: control.href });
  else if (control?.dataset.field) setField(control, "");
  else if (control?.dataset.row) loadRow(control);
  else if (control?.id === "more-rows") {
    pages *= 2;
    loadParts();
  }
});
addEventListener("popstate", () => ask({ address: location.href, fromHistory: true }));
addEventListener("pointerdown", ({ target }) => (held = target.type === "range" ? target : null));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (held = null));
for (const gesture of ["pointerdown", "keydown"]) addEventListener(gesture, () => (remembered = false));
for (const move of ["scroll", "resize"]) addEventListener(move, loadParts, { passive: true });

// A control that gets the focus must not lie under the headline, whose height changes.
const covering = new ResizeObserver(() => {
  const sticky = byId("headline").offsetHeight || byId("top").offsetHeight;
  document.documentElement.style.scrollPaddingTop = `${sticky + 8}px`;
});
for (const id of ["headline", "top"]) covering.observe(byId(id));

// A bookmark of the first page names its target too, since the default may be another next time.
const opened = new URL(location);
for (const { name, value } of all("#pick-target, #pick-explain")) opened.searchParams.set(name, value);
history.replaceState(null, "", opened);
loadParts();
