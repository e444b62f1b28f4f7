// Polls a waiting pack's status while the page is visible, and reloads the page when its view changes.
const requestTimeout = 15_000;
const section = document.querySelector("#waiting");
let pollSeconds = Number(section.dataset.pollSeconds);
let pollTimer;

function schedulePoll() {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(pollStatus, pollSeconds * 1000);
}

async function pollStatus() {
  if (document.hidden) return;
  const controller = new AbortController();
  setTimeout(() => controller.abort(), requestTimeout);
  try {
    const response = await fetch(`${location.pathname}/status?lang=${document.documentElement.lang}`, { signal: controller.signal });
    const status = await response.json();
    if (status.view !== section.dataset.view) return location.reload();
    const message = section.querySelector("#message");
    if (message.textContent !== status.message) message.textContent = status.message; // a screen reader announces each write
    section.querySelector("#position").textContent = status.position || "";
    section.querySelector("#offline").hidden = true;
    section.dataset.step = status.step;
    pollSeconds = status.pollSeconds;
  } catch {
    section.querySelector("#offline").hidden = false;
  }
  schedulePoll();
}

document.addEventListener("visibilitychange", pollStatus);
addEventListener("online", pollStatus);
schedulePoll();
