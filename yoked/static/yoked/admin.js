"use strict";

function toast(tone, ...content) {
  document.querySelector(".toast")?.remove();
  const notice = Object.assign(document.createElement("div"), { className: `toast notice ${tone}`, role: "status" });
  notice.append(...content);
  document.body.append(notice);
  return notice;
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  for (const menu of document.querySelectorAll(".account[open]")) menu.open = menu.contains(target);
  if (target.matches("[data-copy]")) {
    const input = target.previousElementSibling;
    input.select();
    // The clipboard interface exists only on HTTPS and on this computer.
    if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
    else document.execCommand("copy");
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 3000);
  }
});

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (!question || confirm(question)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-most-files]")) return;
  const tooMany = target.files.length > Number(target.dataset.mostFiles);
  target.setCustomValidity(tooMany ? "That is too many files. Zip their folder and choose the zip." : "");
});

// Nothing typed is lost: whatever would drop a form's unsaved edits asks first.
const edited = new WeakSet();
let sent = null;

function unsavedForms(within = document) {
  return [...document.forms].filter((form) => within.contains(form) && form.getAttribute("method") === "post"
    && !form.matches("[data-unguarded]") && (edited.has(form) || form.matches("[data-unsaved], :has([data-unsaved])")));
}

document.addEventListener("input", ({ target }) => {
  if (target.form && target.name) edited.add(target.form);
  sent = null;
});
document.addEventListener("reset", ({ target }) => edited.delete(target));
document.addEventListener("saved", ({ target }) => {
  const form = target.form ?? target.closest("form");
  edited.delete(form);
  for (const part of form ? [form, ...form.querySelectorAll("[data-unsaved]")] : []) delete part.dataset.unsaved;
});

// A second press would do it twice, and its answer would replace the first, which may hold codes.
// A download leaves the page in place, so the button works again after a while.
let pressed = null;
for (const name of ["input", "pageshow"]) addEventListener(name, () => (pressed = null));

function isSecondPress({ target: form, submitter, timeStamp }) {
  if (form.getAttribute("method") !== "post") return false;
  if (pressed?.button === (submitter ?? form) && timeStamp < pressed.until) return true;
  const asksFirst = unsavedForms().some((other) => other !== form);
  pressed = asksFirst ? null : { button: submitter ?? form, until: timeStamp + (form.dataset.busy ? 30000 : 3000) };
  return false;
}

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (isSecondPress(event)) return event.preventDefault();
  sent = event.target;
  if (!sent.dataset.busy || unsavedForms().some((form) => form !== sent)) return;
  const notice = toast("", sent.dataset.busy, document.createElement("progress"));
  addEventListener("pagehide", () => notice.remove());
});

addEventListener("beforeunload", (event) => {
  if (unsavedForms().some((form) => form !== sent)) event.preventDefault();
});

document.addEventListener("htmx:beforeRequest", (event) => {
  const { elt, target, requestConfig } = event.detail;
  const own = elt.form ?? elt.closest("form");
  if (requestConfig.verb !== "get") sent = own;
  if (!unsavedForms(target).some((form) => form !== own)) return;
  const byUser = requestConfig.triggeringEvent?.isTrusted;
  if (!byUser || !confirm("This drops the changes that you have not saved. Go on?")) event.preventDefault();
});

const loggedOut = (url) => new URL(url).pathname === document.body.dataset.login;

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  document.querySelector(".toast.error")?.remove();
  sent = null;
  if (loggedOut(detail.xhr.responseURL)) {
    detail.shouldSwap = false;
    toast("error", "You are logged out. Log in again in another tab, and then try again here.");
  }
});
document.addEventListener("htmx:responseError", () => toast("error", "That did not work. What you typed is still here, so try again."));
document.addEventListener("htmx:sendError", () => {
  sent = null;
  toast("error", "The site cannot be reached. What you typed is still here, so try again.");
});

// A keyboard can scroll a table only if it can reach it.
function reachTables() {
  for (const box of document.querySelectorAll(".scrolls:not([tabindex])")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}
for (const name of ["load", "resize", "toggle", "htmx:afterSettle"]) addEventListener(name, reachTables, true);

// Whoever uses a keyboard stays on the same link or button.
function redraw(panel, html) {
  const around = panel.parentElement;
  const controls = () => [...around.querySelectorAll("a, button, input, summary")];
  const before = controls();
  const place = panel.contains(document.activeElement) ? before.indexOf(document.activeElement) : -1;
  htmx.swap(panel, html, { swapStyle: "outerHTML" });
  const same = controls()[place];
  if (same && same.textContent === before[place].textContent) same.focus({ preventScroll: true });
}

// One request at a time, and rarer if they are slow, so that watching never slows participants.
const lastSeen = new Map();

async function refresh() {
  const start = performance.now();
  for (const panel of document.hidden ? [] : document.querySelectorAll("[data-refresh]")) {
    try {
      const url = panel.dataset.refresh;
      const response = await fetch(url, { redirect: "error", headers: { "HX-Request": "true" } });
      if (response.headers.has("HX-Redirect")) return location.assign(response.headers.get("HX-Redirect"));
      if (response.headers.has("HX-Refresh")) return location.reload();
      const html = await response.text();
      // A click is lost if what it began on is replaced before it ends.
      const inUse = panel.matches(":active") || unsavedForms(panel).length
        || panel.querySelector(":is(input, textarea, select):not([readonly]):focus");
      if (!response.ok || !panel.isConnected || inUse || lastSeen.get(url) === html) continue;
      lastSeen.set(url, html);
      redraw(panel, html);
    } catch {} // the next round tries again
  }
  setTimeout(refresh, Math.max(2000, 10 * (performance.now() - start)));
}
setTimeout(refresh, 500);
