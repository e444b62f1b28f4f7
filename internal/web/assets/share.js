// Opens a sticker in a dialog, and hands stickers to the system's share sheet as PNG files. It
// never shares a URL, because the page's own can delete the pack.
const maxSharedFileCount = 10; // Chrome refuses more at once
const links = [...document.querySelectorAll("#stickers a")];
const dialog = document.querySelector("dialog");
const shareAllButton = document.querySelector("#share-all");
const shareOneButton = document.querySelector("#share-one");
const shareLabel = shareAllButton.textContent;
let openLink;
let nextSharedIndex = 0;

// convertToFile uses the image that the page has loaded: a download could outlast the tap's permission to share.
async function convertToFile(link) {
  const image = link.querySelector("img");
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = image.naturalWidth;
  canvas.height = image.naturalHeight;
  canvas.getContext("2d").drawImage(image, 0, 0);
  const blob = await new Promise((resolve) => canvas.toBlob(resolve));
  return new File([blob], link.pathname.split("/").pop(), { type: blob.type });
}

// shareStickers returns whether the guest completed the share sheet.
async function shareStickers(sharedLinks) {
  const errorText = document.querySelector("#share-error");
  errorText.hidden = true;
  try {
    await navigator.share({ files: await Promise.all(sharedLinks.map(convertToFile)) });
    return true;
  } catch (error) {
    if (error.name !== "AbortError") {
      dialog.close();
      errorText.hidden = false;
      errorText.scrollIntoView({ block: "nearest" });
    }
    return false;
  }
}

if (navigator.canShare?.({ files: [new File(["x"], "sticker.png", { type: "image/png" })] })) {
  shareAllButton.hidden = shareOneButton.hidden = false;
  document.querySelector("#save-all").classList.remove("primary");
} else {
  document.querySelector("#save-one").classList.add("primary");
}
shareOneButton.addEventListener("click", () => shareStickers([openLink]));
shareAllButton.addEventListener("click", async () => {
  const endIndex = nextSharedIndex + maxSharedFileCount;
  if (!(await shareStickers(links.slice(nextSharedIndex, endIndex)))) return;
  nextSharedIndex = endIndex < links.length ? endIndex : 0;
  shareAllButton.querySelector("span").textContent = nextSharedIndex ? shareAllButton.dataset.rest : shareLabel;
});
for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    openLink = link;
    dialog.querySelector("img").replaceWith(link.querySelector("img").cloneNode());
    document.querySelector("#save-one").href = link.href;
    dialog.showModal();
  });
}
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
