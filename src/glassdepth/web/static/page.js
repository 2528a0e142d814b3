import { CloudView } from "./cloud.js";

const element = (id) => document.getElementById(id);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const view = new CloudView(element("cloud"));
let latestRequest = 0;

function say(text, isError = false) {
  element("status").textContent = text;
  element("status").classList.toggle("error", isError);
}

function show(result) {
  element("photo").src = result.folder + "shown.jpg";
  element("preview").src = result.folder + "photo.preview.jpg";
  element("mask-section").hidden = !result.has_mask;
  if (result.has_mask) element("mask").src = result.folder + "tinted.jpg";
  const stem = element("photos").files[0].name.replace(/\.[^.]*$/, "");
  element("downloads").replaceChildren(...result.downloads.map((name) => {
    const item = document.createElement("li");
    const saved = stem + name.slice("photo".length);
    item.append(Object.assign(document.createElement("a"), { href: result.folder + name, download: saved, textContent: saved }));
    return item;
  }));
  view.show(new Float32Array(bytes(result.points).buffer), bytes(result.colours));
  element("results").hidden = false;
  say(result.note);
}

async function run() {
  const body = new FormData(element("form"));
  if (!element("photos").files.length || !body.get("near") !== !body.get("far")) return;
  const request = ++latestRequest;
  element("results").hidden = true;
  say(element("photos").files.length > 1 ? "Fusing the exposures; on a CPU this takes minutes…" : "Working…");
  try {
    const result = await (await fetch("/predict", { method: "POST", body })).json();
    if (request !== latestRequest) return;
    if (result.error) say(result.error, true);
    else show(result);
  } catch {
    say("The server did not answer. Is glassdepth serve still running?", true);
  }
}

element("form").addEventListener("change", run);
element("form").addEventListener("submit", (event) => event.preventDefault());
element("form").addEventListener("reset", () => {
  latestRequest++;
  element("results").hidden = true;
  say("");
});
element("slider").addEventListener("input", (event) => {
  element("preview").style.clipPath = `inset(0 0 0 ${event.target.value}%)`;
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  (event.target.closest(".drop")?.querySelector("input") ?? element("photos")).files = event.dataTransfer.files;
  run();
});
