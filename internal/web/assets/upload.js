// Enhances the event page's form: it scales the photo down, shows progress, and repeats a failed upload.
const maxPhotoSide = 1280; // a little over what the server sends to a model
const retryDelays = [1000, 3000, 8000]; // milliseconds
const stallTimeout = 45_000;

// scalePhoto returns file as an upright JPEG without metadata, or file itself if the browser cannot decode it.
async function scalePhoto(file) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    const scale = Math.min(1, maxPhotoSide / Math.max(image.naturalWidth, image.naturalHeight));
    const canvas = document.createElement("canvas");
    canvas.width = Math.round(image.naturalWidth * scale);
    canvas.height = Math.round(image.naturalHeight * scale);
    const context = canvas.getContext("2d");
    context.fillStyle = "#fff";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.imageSmoothingQuality = "high";
    context.drawImage(image, 0, 0, canvas.width, canvas.height);
    return (await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.88))) ?? file;
  } catch {
    return file;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

// saveDraft keeps the photo in this tab until it is accepted, so that a reload does not lose it.
function saveDraft(photo) {
  const reader = new FileReader();
  reader.onload = () => accessStorage((storage) => storage.setItem("photo", reader.result.split(",").pop()));
  deleteDraft();
  reader.readAsDataURL(photo);
}

function loadDraft() {
  const base64 = accessStorage((storage) => storage.getItem("photo"));
  return base64 && new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
}

function deleteDraft() {
  accessStorage((storage) => storage.removeItem("photo"));
}

// accessStorage returns access(sessionStorage), or null if the storage is disabled or full.
function accessStorage(access) {
  try {
    return access(sessionStorage);
  } catch {
    return null;
  }
}

// postForm resolves to the finished request. Its status is 0 after a network error or stallTimeout without progress.
function postForm(body, progressBar) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    let stallTimer;
    const restartStallTimer = () => {
      clearTimeout(stallTimer);
      stallTimer = setTimeout(() => request.abort(), stallTimeout);
    };
    request.upload.onprogress = (event) => {
      progressBar.value = event.loaded / event.total;
      restartStallTimer();
    };
    request.onloadend = () => {
      clearTimeout(stallTimer);
      resolve(request);
    };
    request.open("POST", location.pathname);
    request.responseType = "document";
    request.send(body);
    restartStallTimer();
  });
}

function enhanceForm(form) {
  const input = form.elements.photo;
  const preview = form.querySelector("#preview");
  const progressBar = form.querySelector("progress");
  const errorText = form.querySelector("#upload-error");
  const submitLabel = form.querySelector("#submit span");
  let scaledPhoto; // a promise of the chosen photo; a canceled file dialog leaves it as it is
  let isSending = false;

  async function choosePhoto(file) {
    if (!file) return;
    const scaling = (scaledPhoto = scalePhoto(file));
    const photo = await scaling;
    if (scaling !== scaledPhoto) return;
    saveDraft(photo);
    errorText.textContent = "";
    URL.revokeObjectURL(preview.src);
    preview.hidden = false;
    preview.src = URL.createObjectURL(photo);
  }

  // sendPhoto leaves the page and returns "", or returns why the photo was not accepted.
  async function sendPhoto() {
    const photo = await scaledPhoto;
    if (photo.size > Number(form.dataset.maxBytes)) return form.dataset.tooLarge;
    const body = new FormData(form);
    body.set("photo", photo, "photo");
    for (const retryDelay of [...retryDelays, 0]) {
      progressBar.value = 0;
      const { status, response, responseURL } = await postForm(body, progressBar);
      if (status === 200 || status === 409) { // 409: the notice has changed, and the page shows the new one
        if (status === 200) deleteDraft();
        location.assign(responseURL);
        return "";
      }
      const refusal = response?.querySelector("#error")?.textContent;
      if (refusal) return refusal;
      await new Promise((resolve) => setTimeout(resolve, retryDelay));
    }
    return form.dataset.failed;
  }

  input.hidden = true;
  input.required = false;
  input.addEventListener("change", () => choosePhoto(input.files[0]));
  choosePhoto(input.files[0] ?? loadDraft()); // a file may have been chosen before this script loaded
  form.querySelector("#photo-buttons").hidden = false;
  for (const button of form.querySelectorAll("#photo-buttons button")) {
    button.addEventListener("click", () => {
      input.removeAttribute("capture");
      if (button.dataset.capture) input.setAttribute("capture", button.dataset.capture);
      input.click();
    });
  }
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    errorText.textContent = scaledPhoto ? "" : form.dataset.missing;
    if (!scaledPhoto) return;
    isSending = true;
    progressBar.hidden = false;
    submitLabel.textContent = form.dataset.sending;
    errorText.textContent = await sendPhoto();
    isSending = false;
    if (errorText.textContent) {
      progressBar.hidden = true;
      submitLabel.textContent = form.dataset.tryAgain;
    }
  });
}

const form = document.querySelector("#upload");
if (form) enhanceForm(form);
