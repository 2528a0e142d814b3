import { CloudView } from "./cloud.js";

const element = (id) => document.getElementById(id);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const view = new CloudView(element("cloud"));
let latestRequest = 0;
let lastPhoto;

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

// A sensor's file and a range belong to the photo that they were given with.
function forgetLastPhotosSettings() {
  const [photo] = element("photos").files;
  if (lastPhoto && photo !== lastPhoto) for (const name of ["depth", "near", "far"]) element("form").elements[name].value = "";
  lastPhoto = photo;
}

async function run() {
  forgetLastPhotosSettings();
  const body = new FormData(element("form"));
  const request = ++latestRequest;
  element("results").hidden = true;
  if (!element("photos").files.length) return;
  if (!body.get("near") !== !body.get("far")) return say("Give both Near and Far, or neither.");
  say(element("photos").files.length > 1 ? "Fusing the exposures; on a CPU this takes minutes…" : "Working…");
  try {
    const result = await (await fetch("/predict", { method: "POST", body })).json();
    if (request !== latestRequest) return;
    if (result.error) say(result.error, true);
    else show(result);
  } catch {
    if (request === latestRequest) say("The server did not answer. Is glassdepth serve still running?", true);
  }
}

element("form").addEventListener("change", run);
element("form").addEventListener("submit", (event) => event.preventDefault());
element("form").addEventListener("reset", () => {
  latestRequest++;
  lastPhoto = undefined;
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
