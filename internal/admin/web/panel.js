// Refreshes the page and posts its forms without a navigation. The page also works without this script.
"use strict";

const refreshIntervalMs = 3000;
const requestTimeoutMs = 10000;
// A tap can put another button under the finger: Unblock after Block, or a dialog's confirmation.
// Forms are inert for this long afterward, so that the second tap of a double tap does nothing.
const doubleTapDelayMs = 600;

const offlineBanner = document.getElementById("offline");
const toast = document.getElementById("toast");
let latestRequestNumber = 0;
let isPointerDown = false;

const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

// An error response whose body is the panel's own message.
class PanelError extends Error {}

// Requests the page, renders it, and returns its document. It throws unless the status is 200.
async function loadPage(options) {
  const requestNumber = ++latestRequestNumber;
  // fetch rejects a URL that contains credentials, as location.href may.
  const url = location.origin + location.pathname + location.search;
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(requestTimeoutMs) });
  const body = await response.text();
  if (response.status === 401) location.reload(); // prompts once; more polling would use up the failed logins
  if (response.status > 500) throw new Error(`the proxy answered HTTP ${response.status}`);
  if (!response.ok) throw new PanelError(body);
  const page = new DOMParser().parseFromString(body, "text/html");
  if (requestNumber === latestRequestNumber) renderPage(page);
  offlineBanner.hidden = true;
  return page;
}

function renderPage(page) {
  const focusedId = document.activeElement.id;
  for (const element of document.querySelectorAll("[data-live]")) {
    const replacement = page.getElementById(element.id);
    const isInUse = element.querySelector(":popover-open") || (isPointerDown && element.matches(":active"));
    if (!isInUse && !element.isEqualNode(replacement)) element.replaceWith(replacement);
  }
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
}

async function refreshPage() {
  if (!document.hidden) await loadPage().catch(() => { offlineBanner.hidden = false; });
}

// A confirmation fades out. An error stays until it is clicked or the next action succeeds.
function showToast(text, isError) {
  toast.textContent = text;
  toast.classList.toggle("error", isError);
  for (const animation of toast.getAnimations()) {
    animation.cancel();
    animation.play();
  }
}

async function disableFormsBriefly() {
  document.body.ariaBusy = "true";
  await sleep(doubleTapDelayMs);
  document.body.ariaBusy = null;
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  form.querySelector(":popover-open")?.hidePopover();
  try {
    const page = await loadPage({ method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) });
    showToast(page.getElementById("toast").textContent, false);
  } catch (error) {
    showToast(error instanceof PanelError ? error.message : toast.dataset.unreachable, true);
  }
  await disableFormsBriefly();
});

addEventListener("beforetoggle", (event) => {
  if (event.newState === "open") disableFormsBriefly();
}, { capture: true });

toast.addEventListener("click", () => showToast("", false));
addEventListener("pointerdown", () => { isPointerDown = true; });
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => { isPointerDown = false; });
document.addEventListener("visibilitychange", refreshPage);

(async () => {
  for (;;) {
    await sleep(refreshIntervalMs);
    await refreshPage();
  }
})();
