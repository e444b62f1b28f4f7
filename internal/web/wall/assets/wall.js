// Keeps the wall current. It holds a fixed number of images however long it runs, and never reloads
// the page, so neither a lost connection nor a restart of the bot can leave an error page on the screen.
const tileCount = 20; // wall.css lays out this many
const pollIntervalMs = 1000;
const requestTimeoutMs = 5000;
// A withdrawal cannot reach an offline wall, so its stickers are removed this long after the last response.
const offlineTimeoutMs = 15000;
const rotationIntervalMs = 2500;
// An arrival is shown for the long duration unless others wait.
const arrivalDurationMs = { long: 4500, short: 2000 };
// Further arrivals go straight to the rotation.
const maxArrivalCount = 10;
// A longer event name is set in a smaller size.
const maxShortNameLength = 18;

const getElement = id => document.getElementById(id);
const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));
const getRandomIndex = count => Math.floor(Math.random() * count);

// The empty tiles come first, then the others by the time of their last change.
const tiles = [];
for (let index = 0; index < tileCount; index++) {
  const element = getElement("tiles").appendChild(Object.assign(document.createElement("div"), { className: "tile" }));
  tiles.splice(getRandomIndex(index + 1), 0, { element, pack: null, number: 0 });
}
let packs = null; // by id, least recently shown first; null until the first response
let arrivals = []; // packs that wait for their animation
let arrivingPack = null;

const isShown = pack => packs.has(pack.id);

// loadSticker resolves to a canvas with the sticker, or to null if it cannot be loaded in time. An
// img element would leave each decoded sticker in the browser's cache, which grows to hundreds of megabytes.
async function loadSticker(pack, number) {
  try {
    const response = await fetch(`${location.pathname}/packs/${pack.id}/${number}.webp`, { signal: AbortSignal.timeout(requestTimeoutMs) });
    const bitmap = await createImageBitmap(await response.blob());
    const canvas = Object.assign(document.createElement("canvas"), { width: bitmap.width, height: bitmap.height });
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    return canvas;
  } catch {
    return null;
  }
}

// replaceStickers makes canvases the children of element, and frees the pixels of those that it had.
function replaceStickers(element, ...canvases) {
  for (const canvas of element.children) canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
  element.replaceChildren(...canvases);
}

// setTile shows image in tile, or empties tile if there is no pack.
function setTile(tile, pack = null, number = 0, image = null) {
  Object.assign(tile, { pack, number });
  tiles.splice(tiles.indexOf(tile), 1);
  if (pack) {
    tiles.push(tile);
    replaceStickers(tile.element, image);
    tile.element.dataset.pack = pack.id;
  } else {
    tiles.unshift(tile);
    replaceStickers(tile.element);
    delete tile.element.dataset.pack;
  }
}

// listUnusedNumbers returns the numbers of the pack's stickers that are in no tile, from a random one on.
function listUnusedNumbers(pack) {
  const offset = getRandomIndex(pack.stickerCount);
  return Array.from({ length: pack.stickerCount }, (_, index) => (offset + index) % pack.stickerCount + 1)
    .filter(number => !tiles.some(tile => tile.pack?.id === pack.id && tile.number === number));
}

// rotateTile gives the first tile to the least recently shown pack, and reports whether it did.
async function rotateTile() {
  const pack = [...packs.values()].find(pack => !arrivals.includes(pack) && listUnusedNumbers(pack).length > 0);
  if (!pack) return false;
  packs.delete(pack.id);
  packs.set(pack.id, pack);
  const [number] = listUnusedNumbers(pack);
  const image = await loadSticker(pack, number);
  if (!image || !isShown(pack)) return false;
  setTile(tiles[0], pack, number, image);
  return true;
}

function endArrival() {
  arrivingPack = null;
  getElement("arrival").hidden = true;
  replaceStickers(getElement("arrival-stickers"));
}

// showArrival animates three of the pack's stickers, and then moves them to tiles.
async function showArrival(pack) {
  const numbers = listUnusedNumbers(pack).slice(0, 3);
  const images = await Promise.all(numbers.map(number => loadSticker(pack, number)));
  if (images.includes(null) || !isShown(pack)) return;
  arrivingPack = pack;
  replaceStickers(getElement("arrival-stickers"), ...images);
  getElement("arrival-number").textContent = `#${pack.id}`;
  getElement("arrival").hidden = false;
  await sleep(arrivals.length > 0 ? arrivalDurationMs.short : arrivalDurationMs.long);
  if (arrivingPack === pack) images.forEach((image, index) => setTile(tiles[0], pack, numbers[index], image));
  endArrival();
}

async function runAnimationLoop() {
  for (let rotatedAt = 0; ; await sleep(100)) {
    if (!packs || !getElement("offline").hidden) continue;
    if (arrivals.length > 0) {
      await showArrival(arrivals.shift());
    } else if (performance.now() - rotatedAt >= rotationIntervalMs) {
      if (!(await rotateTile()) || tiles[0].pack) rotatedAt = performance.now(); // empty tiles are filled without a delay
    }
  }
}

// applyPacks queues the packs that are new, and removes at once those that are no longer listed.
function applyPacks(listedPacks) {
  const listedIDs = new Set(listedPacks.map(pack => pack.id));
  const newPacks = listedPacks.filter(pack => !packs?.has(pack.id));
  const keptPacks = [...packs?.values() ?? []].filter(pack => listedIDs.has(pack.id));
  if (packs) arrivals.push(...newPacks.toReversed());
  packs = new Map([...newPacks, ...keptPacks].map(pack => [pack.id, pack]));
  arrivals = arrivals.filter(isShown).slice(0, maxArrivalCount);
  tiles.filter(tile => tile.pack && !isShown(tile.pack)).forEach(tile => setTile(tile));
  if (arrivingPack && !isShown(arrivingPack)) endArrival();
  getElement("placeholder").hidden = packs.size > 0;
}

// clearStickers keeps the list of packs, so that only new ones are animated after a reconnection.
function clearStickers() {
  [...tiles].forEach(tile => setTile(tile));
  endArrival();
  getElement("placeholder").hidden = getElement("offline").hidden = false;
}

// setImageURL also requests an image again whose last request failed.
function setImageURL(image, url) {
  image.hidden = !url;
  if (url && (image.getAttribute("src") !== url || image.complete && !image.naturalWidth)) image.src = url;
}

function applyState(state) {
  applyPacks(state.packs);
  for (const [id, text] of [["name", state.name], ["count", String(state.count)], ["count-label", state.countLabel]]) {
    if (getElement(id).textContent !== text) getElement(id).textContent = text;
  }
  getElement("name").classList.toggle("long", state.name.length > maxShortNameLength);
  getElement("invitation").hidden = !state.qrCodeURL;
  getElement("hint").hidden = !state.isOn || !state.qrCodeURL;
  setImageURL(getElement("qr-code"), state.qrCodeURL);
  setImageURL(getElement("logo"), state.logoURL);
  const theme = document.querySelector('link[href^="/theme/"]');
  if (theme.getAttribute("href") !== state.themeURL) theme.href = state.themeURL;
}

// runPollLoop clears the stickers at once if the link was revoked, and after offlineTimeoutMs if the bot is unreachable.
async function runPollLoop() {
  for (let offlineTimer; ; await sleep(pollIntervalMs)) {
    let isOnline = false;
    try {
      const response = await fetch(`${location.pathname}/state${location.search}`, { signal: AbortSignal.timeout(requestTimeoutMs) });
      const body = await response.text();
      if (response.ok) {
        applyState(JSON.parse(body));
        isOnline = true;
        clearTimeout(offlineTimer);
        offlineTimer = setTimeout(clearStickers, offlineTimeoutMs);
      } else if ([404, 429].includes(response.status)) {
        applyPacks([]);
        getElement("invitation").hidden = true;
      }
    } catch {
      // The next poll retries.
    }
    getElement("offline").hidden = isOnline;
  }
}

// A browser releases the wake lock when the page is hidden, and has none on plain HTTP outside loopback.
const requestWakeLock = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", requestWakeLock);
requestWakeLock();
getElement("wall").addEventListener("click", () => getElement("wall").requestFullscreen?.());
runPollLoop();
runAnimationLoop();
