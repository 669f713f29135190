// Keep a step on this device until the server has it. The server stores a repeated step once.
"use strict";

const PATIENCE_MS = 20000;
const LONGEST_WAIT_MS = 5000;
// Longer than any answer may be, so the server explains. A huge paste would be retried for ever.
const LONGEST_TEXT = 30000;
const YEAR_S = 365 * 24 * 60 * 60;
let sending = false;

const keyOf = (owner) => `yoked:${document.body.dataset.home}:${owner}`;

// Where storage is blocked, the open page still holds the step and still retries.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function say(state) {
  const status = document.getElementById("status");
  if (status.textContent !== status.dataset[state]) status.textContent = status.dataset[state];
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    addEventListener("online", resolve, { once: true });
  });
}

// The next page, or the reason why there is none yet.
async function attempt(fields) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), PATIENCE_MS);
  let response;
  try {
    const request = { method: "POST", headers: { "X-Next-Page": "1" }, body: fields, signal: controller.signal };
    response = await fetch(document.body.dataset.home, request);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status >= 500) return { problem: "failing" };
    // A hotel's or a school's sign-in page can answer in the server's place.
    return "home" in page.body.dataset ? { response, page } : { response, problem: "offline" };
  } catch {
    return { response, problem: "offline" };
  } finally {
    clearTimeout(timer);
  }
}

function show(page, url, entry = "replaceState") {
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  document.body.replaceWith(page.body);
  scrollTo(0, 0);
  // Screen readers go on from here, as they would on a new page.
  const start = document.querySelector(".error") ?? document.querySelector("h1");
  start.tabIndex = -1;
  start.focus();
  document.dispatchEvent(new Event("shown"));
  history[entry](null, "", url);
}

// Until the next page is here, the server must not count a question's time against the person.
function noteSending(fields) {
  const value = `${parseInt(fields?.get("step")) || 0}:${fields?.get("time_left") ?? 0}`;
  document.cookie = `yoked_sending=${value}; path=${document.body.dataset.home}; samesite=lax; max-age=${fields ? YEAR_S : 0}`;
}

async function send(fields) {
  const { owner } = document.body.dataset;
  const key = keyOf(owner);
  const kept = fields.toString();
  withStorage((storage) => storage.setItem(key, kept));
  sending = true;
  noteSending(fields);
  const form = document.querySelector("form[data-keep]");
  form?.classList.add("saving");
  for (const fieldset of form?.querySelectorAll("fieldset") ?? []) fieldset.disabled = true;
  const slow = setTimeout(say, 1000, "saving");

  for (let wait = 500; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
    const { problem, response, page } = await attempt(fields);
    clearTimeout(slow);
    if (!problem) {
      // If the server did not know the sender, the step waits here until they are back.
      if (response.ok && page.body.dataset.owner === owner) {
        withStorage((storage) => storage.getItem(key) === kept && storage.removeItem(key));
      }
      sending = false;
      noteSending(null);
      return show(page, response.url);
    }
    say(problem);
    await pause(wait * (0.5 + Math.random() / 2)); // or a whole class would retry in step
  }
}

// Nothing is kept on the device before consent. If this fails, the browser sends the form itself.
async function join(form) {
  sending = true;
  form.classList.add("saving");
  const slow = setTimeout(say, 1000, "saving");
  const { problem, response, page } = await attempt(new URLSearchParams(new FormData(form)));
  clearTimeout(slow);
  sending = false;
  // Once these headers are here, the person has joined, and the form would be refused as stale.
  const joined = response?.headers.get("Content-Location");
  if (problem) return joined ? location.assign(joined) : form.submit();
  if (response.redirected) return location.assign(response.url);
  // As a new entry of the history, so that one slip onto Back does not leave the study.
  show(page, joined ?? response.url, "pushState");
}

function sendWhatWasKept() {
  const { owner, erased } = document.body.dataset;
  for (const kept of erased ? [erased, `${erased}:uses`] : []) withStorage((storage) => storage.removeItem(keyOf(kept)));
  const kept = owner && withStorage((storage) => storage.getItem(keyOf(owner)));
  if (owner && !kept) noteSending(null);
  if (!kept || location.pathname !== document.body.dataset.home) return;
  const fields = new URLSearchParams(kept);
  fields.set("subject", document.body.dataset.subject); // it was kept under this person's name
  const form = document.querySelector("form[data-keep]");
  if (form) fields.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  if (form?.elements.step && form.elements.step.value === fields.get("step")) {
    for (const input of form.querySelectorAll("fieldset :is(input, textarea)")) {
      if (input.matches(".choice *")) input.checked = fields.getAll(input.name).includes(input.value);
      else input.value = fields.getAll(input.name)[[...document.getElementsByName(input.name)].indexOf(input)] ?? "";
    }
  }
  send(fields);
}

document.addEventListener("submit", (event) => {
  // A browser that does not say which button was pressed could turn a refusal into consent.
  if (event.target.matches("[data-join]") && event.submitter?.name === "") {
    event.preventDefault();
    if (!sending) join(event.target);
  }
  if (!event.target.matches("[data-keep]")) return;
  event.preventDefault();
  const fields = [...new FormData(event.target)].map(([name, text]) => [name, text.slice(0, LONGEST_TEXT)]);
  if (!sending) send(new URLSearchParams(fields));
});

sendWhatWasKept();
