package fake

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sticker-bot/internal/shutdown"
)

// tgDownloadMethod is the method name of a file download, for hooks and call counts.
const tgDownloadMethod = "download"

// tgObject is a JSON object in a response.
type tgObject = map[string]any

// tgError is an error response of the Bot API.
type tgError struct {
	statusCode  int
	description string
	parameters  tgObject
}

func newTGError(statusCode int, reason string) *tgError {
	description := http.StatusText(statusCode)
	if reason != "" {
		description += ": " + reason
	}
	return &tgError{statusCode: statusCode, description: description}
}

func newTGBadRequest(reason string) *tgError { return newTGError(http.StatusBadRequest, reason) }

// tgRequest is a call's fields and attached files.
type tgRequest struct {
	ctx    context.Context
	method string
	fields map[string]string
	files  map[string]tgUpload
}

type tgUpload struct {
	name string
	data []byte
}

// getInt returns 0 if the field is missing or not an integer.
func (r *tgRequest) getInt(field string) int64 {
	value, _ := strconv.ParseInt(r.fields[field], 10, 64)
	return value
}

// getTargetID returns the ID of the chat or set owner that the call names, or 0.
func (r *tgRequest) getTargetID() int64 {
	if chatID := r.getInt("chat_id"); chatID != 0 {
		return chatID
	}
	return r.getInt("user_id")
}

// tgMethod runs with the server's mutex held. Its result is encoded as JSON, except a []byte.
type tgMethod func(*Telegram, *tgRequest) (any, *tgError)

var tgMethods = map[string]tgMethod{
	"getMe":                  (*Telegram).getMe,
	"getUpdates":             (*Telegram).getUpdates,
	"getWebhookInfo":         (*Telegram).getWebhookInfo,
	"deleteWebhook":          (*Telegram).deleteWebhook,
	"getChat":                (*Telegram).getChat,
	"getChatMember":          (*Telegram).getChatMember,
	"setMyCommands":          (*Telegram).setMyCommands,
	"setMyDescription":       (*Telegram).setMyDescription,
	"setMyShortDescription":  (*Telegram).setMyShortDescription,
	"sendMessage":            (*Telegram).sendMessage,
	"editMessageText":        (*Telegram).editMessage,
	"editMessageReplyMarkup": (*Telegram).editMessage,
	"deleteMessage":          (*Telegram).deleteMessage,
	"answerCallbackQuery":    (*Telegram).answerCallbackQuery,
	"sendPhoto":              (*Telegram).sendPhoto,
	"sendDocument":           (*Telegram).sendDocument,
	"sendSticker":            (*Telegram).sendSticker,
	"getFile":                (*Telegram).getFile,
	"uploadStickerFile":      (*Telegram).uploadStickerFile,
	"createNewStickerSet":    (*Telegram).createNewStickerSet,
	"addStickerToSet":        (*Telegram).addStickerToSet,
	"deleteStickerFromSet":   (*Telegram).deleteStickerFromSet,
	"getStickerSet":          (*Telegram).getStickerSet,
	"deleteStickerSet":       (*Telegram).deleteStickerSet,
}

// ServeHTTP serves /bot<token>/<method> and /file/bot<token>/<path> for every bot of the server.
func (t *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, isDownload := strings.CutPrefix(r.URL.Path, "/file/")
	path, hasBotPrefix := strings.CutPrefix(strings.TrimPrefix(path, "/"), "bot")
	token, resource, _ := strings.Cut(path, "/")

	var bot *Telegram
	var isAuthorized bool
	t.withLock(func() {
		bot = t.shared.botsByToken[token]
		isAuthorized = bot != nil && !bot.faults.isTokenRevoked
	})
	switch {
	case !hasBotPrefix || bot == nil && !strings.Contains(token, ":"):
		writeTGResponse(w, nil, newTGError(http.StatusNotFound, ""))
	case !isAuthorized:
		writeTGResponse(w, nil, newTGError(http.StatusUnauthorized, ""))
	case isDownload:
		bot.serveCall(w, &tgRequest{ctx: r.Context(), method: tgDownloadMethod, fields: map[string]string{"path": resource}}, (*Telegram).downloadFile)
	case tgMethods[resource] == nil:
		writeTGResponse(w, nil, newTGError(http.StatusNotFound, ""))
	default:
		request, err := parseTGRequest(resource, r)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		bot.serveCall(w, request, tgMethods[resource])
	}
}

func parseTGRequest(method string, r *http.Request) (*tgRequest, error) {
	request := &tgRequest{ctx: r.Context(), method: method, fields: map[string]string{}, files: map[string]tgUpload{}}
	if err := r.ParseForm(); err != nil {
		return nil, err
	}
	for name := range r.Form {
		request.fields[name] = r.Form.Get(name)
	}
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return request, nil
	}
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a truncated body
			return request, nil
		}
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		if part.FileName() == "" {
			request.fields[part.FormName()] = string(data)
		} else {
			request.files[part.FormName()] = tgUpload{part.FileName(), data}
		}
	}
}

// serveCall executes the call and applies the transport-level faults to its response.
func (t *Telegram) serveCall(w http.ResponseWriter, request *tgRequest, method tgMethod) {
	fault := t.selectFault(request)
	result, apiErr := t.executeCall(request, method, fault)
	if apiErr != nil && apiErr.statusCode == http.StatusTooManyRequests {
		t.withLock(func() { t.faults.rateLimitErrorCount++ })
	}
	switch {
	case request.ctx.Err() != nil, fault.Kind == TelegramConnectionDropped:
		panic(http.ErrAbortHandler)
	case fault.Kind == TelegramBadGateway:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html>\r\n<head><title>502 Bad Gateway</title></head>\r\n<body><h1>502 Bad Gateway</h1></body>\r\n</html>\r\n")
	case fault.Kind == TelegramTruncatedResponse:
		writeTGResponse(tgTruncatingWriter{w}, result, apiErr)
	default:
		writeTGResponse(w, result, apiErr)
	}
}

// executeCall applies the upload limit, the delay, flood waits and fault, in that order, and then method.
func (t *Telegram) executeCall(request *tgRequest, method tgMethod, fault TelegramFault) (any, *tgError) {
	if !t.tryStartUpload(len(request.files)) {
		_ = shutdown.Sleep(request.ctx, 3*time.Second)
		return nil, newTGRateLimitError(time.Minute)
	}
	defer t.withLock(func() { t.limits.filesInFlight -= len(request.files) })
	if fault.Delay > 0 && shutdown.Sleep(request.ctx, fault.Delay) != nil {
		return nil, nil
	}

	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	if apiErr := t.checkFloodWait(request, fault); apiErr != nil {
		return nil, apiErr
	}
	if fault.Kind == TelegramNoFault || fault.Kind == TelegramTruncatedResponse {
		return method(t, request)
	}
	if fault.AfterEffect {
		_, _ = method(t, request)
	}
	return nil, fault.buildError()
}

func writeTGResponse(w http.ResponseWriter, result any, apiErr *tgError) {
	statusCode, envelope := http.StatusOK, tgObject{"ok": true, "result": result}
	if apiErr != nil {
		statusCode, envelope = apiErr.statusCode, tgObject{"ok": false, "error_code": apiErr.statusCode, "description": apiErr.description}
		if apiErr.parameters != nil {
			envelope["parameters"] = apiErr.parameters
		}
	}
	body, isFile := result.([]byte)
	if !isFile {
		body, _ = json.Marshal(envelope)
		w.Header().Set("Content-Type", "application/json")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(statusCode)
	_, _ = w.Write(body)
}
