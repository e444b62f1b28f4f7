// Posts the page's forms and refreshes its chats. The server renders all content.
"use strict";

const refreshIntervalMs = 500;
const offlineBanner = document.getElementById("offline");
const toast = document.getElementById("toast");
let latestRequestNumber = 0;

async function refreshPage() {
  const requestNumber = ++latestRequestNumber;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (requestNumber !== latestRequestNumber) return;
    for (const parent of document.querySelectorAll("[data-live]")) updateChildren(parent, page.getElementById(parent.id));
    offlineBanner.hidden = true;
  } catch {
    offlineBanner.hidden = false;
  }
}

// Replaces only the children that differ from those of source, so that images do not reload and an open set stays open.
function updateChildren(parent, source) {
  const focusedId = document.activeElement.id;
  const expectedChildren = [...source.children];
  for (const child of [...parent.children]) {
    if (!expectedChildren.some((expected) => expected.isEqualNode(child))) child.remove();
  }
  expectedChildren.forEach((expected, index) => {
    const actual = parent.children[index] ?? null;
    if (!expected.isEqualNode(actual)) parent.insertBefore(expected, actual);
  });
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const body = new FormData(form, event.submitter);
  if (form.closest(".composer")) form.reset();
  // The scroller's origin is at the bottom. A button of a message may only edit that message.
  if (!body.has("press")) form.closest(".chat")?.querySelector(".scroller").scrollTo(0, 0);
  const response = await fetch(form.action + location.search, { method: "POST", body }).catch(() => null);
  toast.textContent = response?.ok ? "" : await response?.text() ?? offlineBanner.textContent;
  for (const animation of toast.getAnimations()) {
    animation.cancel();
    animation.play();
  }
  refreshPage();
});

addEventListener("change", ({ target }) => {
  if (target.files?.length) target.form.requestSubmit();
});

// As in Telegram, Enter sends and Shift+Enter starts a new line.
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshIntervalMs));
    if (!document.hidden) await refreshPage();
  }
})();
