package fake

import (
	"bytes"
	"cmp"
	"image"
	_ "image/jpeg" // for the dimensions of photos
	"net/http"
	"path"
	"strings"
	"time"
)

const (
	tgMaxDownloadBytes    = 20 << 20
	tgMaxUploadBytes      = 50 << 20
	tgMaxPhotoBytes       = 10 << 20
	tgMaxPhotoSideSum     = 10_000 // width plus height
	tgMaxPhotoAspectRatio = 20
	tgDownloadLinkTTL     = time.Hour

	tgFileUnavailable = "wrong file_id or the file is temporarily unavailable"
	tgFileTooBig      = "file is too big"
)

type tgFile struct {
	id, uniqueID    string
	name, setName   string
	kind            MessageKind
	isStickerUpload bool // from uploadStickerFile
	data            []byte
	linkCreatedAt   time.Time // the last getFile
}

// SetLocalMode sets whether the server behaves as if started with --local: getFile has no size limit
// and returns an absolute file_path, and downloads return HTTP 404.
func (t *Telegram) SetLocalMode(isLocal bool) { t.withLock(func() { t.shared.isLocalMode = isLocal }) }

// SeedFile makes data downloadable under fileID, for tests that start from stored data.
func (t *Telegram) SeedFile(fileID string, data []byte) {
	t.withLock(func() {
		t.files[fileID] = &tgFile{id: fileID, uniqueID: "unique-" + fileID, kind: KindPhoto, data: data}
	})
}

func (t *Telegram) addFile(kind MessageKind, name string, data []byte) *tgFile {
	fileID := t.newID("file-")
	t.files[fileID] = &tgFile{id: fileID, uniqueID: "unique-" + fileID, name: name, kind: kind, data: data}
	return t.files[fileID]
}

func (f *tgFile) encodeFile() tgObject {
	encoded := tgObject{"file_id": f.id, "file_unique_id": f.uniqueID, "file_size": len(f.data)}
	if f.name != "" {
		encoded["file_name"] = f.name
	}
	if f.setName != "" {
		encoded["set_name"] = f.setName
	}
	return encoded
}

func (f *tgFile) buildMessage() Message {
	return Message{Kind: f.kind, File: f.data, FileName: f.name, SetName: f.setName}
}

func (t *Telegram) getFile(request *tgRequest) (any, *tgError) {
	file := t.files[request.fields["file_id"]]
	if file == nil { // including the file IDs of other bots
		return nil, newTGBadRequest(tgFileUnavailable)
	}
	filePath := path.Join(string(file.kind)+"s", file.id)
	if t.shared.isLocalMode {
		filePath = path.Join("/var/lib/telegram-bot-api", t.token, filePath)
	} else if len(file.data) > tgMaxDownloadBytes {
		return nil, newTGBadRequest(tgFileTooBig)
	}
	file.linkCreatedAt = time.Now()
	encoded := file.encodeFile()
	encoded["file_path"] = filePath
	return encoded, nil
}

func (t *Telegram) downloadFile(request *tgRequest) (any, *tgError) {
	file := t.files[path.Base(request.fields["path"])]
	if file == nil || t.shared.isLocalMode || time.Since(file.linkCreatedAt) > tgDownloadLinkTTL {
		return nil, newTGError(http.StatusNotFound, "")
	}
	return file.data, nil
}

// resolveInputFile returns the file for reference: "attach://name", the ID of a file of that kind,
// or "" for the attachment that is named after kind.
func (t *Telegram) resolveInputFile(request *tgRequest, kind MessageKind, reference string) (*tgFile, *tgError) {
	partName, isAttachment := strings.CutPrefix(cmp.Or(reference, "attach://"+string(kind)), "attach://")
	if !isAttachment {
		file := t.files[reference]
		if file == nil || file.kind != kind && (kind != KindSticker || !file.isStickerUpload) {
			return nil, newTGBadRequest("wrong file identifier/HTTP URL specified")
		}
		return file, nil
	}
	upload, found := request.files[partName]
	switch {
	case !found:
		return nil, newTGBadRequest("there is no " + string(kind) + " in the request")
	case len(upload.data) == 0:
		return nil, newTGBadRequest("file must be non-empty")
	case len(upload.data) > tgMaxUploadBytes:
		return nil, newTGError(http.StatusRequestEntityTooLarge, "")
	}
	return t.addFile(kind, upload.name, upload.data), nil
}

func (t *Telegram) sendDocument(request *tgRequest) (any, *tgError) {
	file, apiErr := t.resolveInputFile(request, KindDocument, request.fields["document"])
	if apiErr != nil {
		return nil, apiErr
	}
	return t.postBotMessage(request, file.buildMessage(), file.encodeFile())
}

func (t *Telegram) sendPhoto(request *tgRequest) (any, *tgError) {
	file, apiErr := t.resolveInputFile(request, KindPhoto, request.fields["photo"])
	if apiErr != nil {
		return nil, apiErr
	}
	config, _, err := image.DecodeConfig(bytes.NewReader(file.data))
	switch width, height := config.Width, config.Height; {
	case len(file.data) > tgMaxPhotoBytes:
		return nil, newTGBadRequest(tgFileTooBig)
	case err != nil:
		return nil, newTGBadRequest("IMAGE_PROCESS_FAILED")
	case width+height > tgMaxPhotoSideSum || max(width, height) > tgMaxPhotoAspectRatio*min(width, height):
		return nil, newTGBadRequest("PHOTO_INVALID_DIMENSIONS")
	}
	photoSize := file.encodeFile()
	photoSize["width"], photoSize["height"] = config.Width, config.Height
	return t.postBotMessage(request, file.buildMessage(), []tgObject{photoSize})
}

// sendSticker delivers an upload as a document unless it is a WebP of at most tgMaxStickerBytes. A
// file from uploadStickerFile is always delivered as a document.
func (t *Telegram) sendSticker(request *tgRequest) (any, *tgError) {
	file, apiErr := t.resolveInputFile(request, KindSticker, request.fields["sticker"])
	if apiErr != nil {
		return nil, apiErr
	}
	_, isWebP := parseWebPSize(file.data)
	if file.setName == "" && !t.shared.acceptsAnyStickerBytes && (!isWebP || len(file.data) > tgMaxStickerBytes) {
		file.kind = KindDocument
	}
	return t.postBotMessage(request, file.buildMessage(), file.encodeFile())
}
