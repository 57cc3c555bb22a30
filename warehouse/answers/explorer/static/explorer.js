// The server works out and draws every page. This script fetches the next one and puts it in place.

let running = null; // the request under way
let waiting = null; // the newest request since then; any before it are dropped
let remembered = false; // whether the drag under way already has its entry in the history

const form = (page = document) => page.querySelector("form");
const formAddress = (path) => `${path}?${new URLSearchParams(new FormData(form()))}`;

// Requests go one at a time, so an old answer can never replace a newer one.
// A request's `source` is the control that the user is editing, if there is one.
async function show(request) {
  if (running) {
    const repeats = request.address === running.address && request.source && running.source;
    waiting = repeats ? null : request;
    return;
  }
  running = request;
  while (running) {
    try {
      const response = await fetch(running.address);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!form(page)) location.assign(running.address); // an error page
      else if (!waiting || running.source?.type === "range") draw(page, running); // a drag shows its steps
    } catch {
      document.getElementById("headline").textContent = "No answer. Is npbn explore still running?";
    }
    [running, waiting] = [waiting, null];
  }
}

function draw(page, { source, fromHistory }) {
  const { address, edition } = form(page).dataset;
  if (edition === form().dataset.edition) swapMonitors(page, source);
  else swapEverything(page);

  if (!fromHistory && !waiting && address !== location.pathname + location.search) {
    history[remembered ? "replaceState" : "pushState"](null, "", address);
    remembered = source?.type === "range";
  }
}

function swapMonitors(page, source) {
  for (const fresh of page.querySelectorAll("[data-live]")) {
    document.getElementById(fresh.id).replaceChildren(...fresh.childNodes);
  }
  // After an edit the fields stay as they are, since the user may already be typing in the next one.
  for (const control of document.querySelectorAll(source ? "[type=range]:not(:active)" : "input, select")) {
    if (control !== source) control.value = page.getElementById(control.id).value;
  }
}

function swapEverything(page) {
  const focused = document.activeElement.id;
  document.title = page.title;
  document.body.replaceChildren(...page.body.childNodes);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function setField(control, text) {
  document.getElementById(control.dataset.field).value = text;
  show({ address: formAddress("/"), source: control });
}

addEventListener("input", ({ target }) => {
  if (target.type === "range") setField(target, target.value);
});
addEventListener("change", ({ target }) => {
  if (target.matches("select")) show({ address: formAddress("/pick") });
  else if (target.type === "text") show({ address: formAddress("/"), source: target });
});
addEventListener("click", (event) => {
  if (event.target.matches("button[data-field]")) setField(event.target, "");
  if (event.target.id === "clear-all") {
    event.preventDefault();
    show({ address: event.target.href });
  }
});
addEventListener("submit", (event) => {
  event.preventDefault();
  show({ address: formAddress("/"), source: event.target });
});
addEventListener("popstate", () => show({ address: location.href, fromHistory: true }));
for (const gesture of ["pointerdown", "keydown"]) addEventListener(gesture, () => (remembered = false));
