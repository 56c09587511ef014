// A file, dropped anywhere on the page or chosen with the button.

import { Failure, call } from "./api.js";
import { byId, count, make } from "./dom.js";

const status = byId("file"), chooser = byId("chooser");

// `current` gives the server's settings and the chosen languages.
export function takeFiles(current) {
  let request;

  async function translate([file, ...others]) {
    request?.abort();
    const { signal } = (request = new AbortController());
    status.className = "";
    status.textContent = `Translating ${file.name}…`;
    try {
      if (others.length) throw new Failure("Drop one file at a time.");
      const { settings, languages } = await current();
      if (file.size > settings.fileLimit) {
        throw new Failure(`The largest file that this server takes is ${settings.fileLimit / 1e6} MB.`);
      }
      const body = new FormData();
      for (const [name, value] of Object.entries({ ...languages, file })) body.append(name, value);
      const answer = await call("translate_file", { method: "POST", body, signal, seconds: 120 });
      const href = `download_file/${answer.translatedFileUrl.split("/").pop()}`; // relative, as behind a proxy
      const link = make("a", { href, download: "" }, `Download the translation of ${file.name}`);
      const doubts = answer.doubtful ? ` Passages to check in it: ${count(answer.doubtful)}.` : "";
      status.replaceChildren(link, `. The link works for ${answer.keptSeconds / 60} minutes.${doubts}`);
      link.focus();
      setTimeout(() => {
        if (link.isConnected) status.textContent = `The translation of ${file.name} has been deleted from the server.`;
      }, 1000 * answer.keptSeconds);
    } catch (error) {
      if (signal.aborted) return;
      status.className = "failed";
      status.textContent = `${file.name} was not translated. ${error.message.replace(/^the /, "The ")}`;
    }
  }

  byId("choose").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    if (chooser.files.length) translate([...chooser.files]);
    chooser.value = ""; // so that the same file can be chosen again
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return; // dragged text goes into the box
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop") translate([...event.dataTransfer.files]);
    });
  }
}
