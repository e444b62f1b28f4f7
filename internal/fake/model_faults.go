package fake

import (
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// ModelFault is a FaultKind, a DelayedFault or a ModelResponse.
type ModelFault interface{ stage() faultStage }

// FaultKind is a fault that each service reports in its own format.
type FaultKind int

const (
	// These are immediate and do not count toward the limits.
	FaultOutOfCredit          FaultKind = iota + 1 // Gemini's 402, OpenAI's insufficient_quota
	FaultInvalidKey                                // Gemini's response echoes the key
	FaultRetiredModel                              // Gemini's 404, OpenAI's 400
	FaultInvalidImage                              // 400
	FaultTransparencyRejected                      // 400
	FaultBareRateLimit                             // 429 with no quota name or delay

	// These are immediate and count toward the limits.
	FaultInternalError // 500
	FaultBadGateway    // a proxy's 502 in HTML
	FaultUnavailable   // 503
	FaultOverloaded    // 529

	// These follow the latency.
	FaultPhotoRefused
	FaultNoImage

	// These follow the latency and are billed.
	FaultConnectionDropped
	FaultHang          // until the client disconnects
	FaultImageURL      // a gateway's 200 with a URL in place of the image, and no usage
	FaultImageMarkdown // the same, with a Markdown image
)

const (
	gatewayImageURL      = "https://gateway.test/images/1.png"
	gatewayImageMarkdown = "![image](" + gatewayImageURL + ")"
)

// DelayedFault is Fault after Delay, which replaces the latency.
type DelayedFault struct {
	Delay time.Duration
	Fault ModelFault
}

// ModelResponse is sent verbatim, immediately and outside the limits. Status 0 drops the connection.
type ModelResponse struct {
	Status int
	Header http.Header
	Body   string
}

// faultStage is how far a request is processed before its fault occurs.
type faultStage int

const (
	stageBeforeLimits faultStage = iota
	stageAfterLimits
	stageAfterGeneration
	stageAfterBilling
)

func (ModelResponse) stage() faultStage { return stageBeforeLimits }

func (f DelayedFault) stage() faultStage { return f.Fault.stage() }

func (k FaultKind) stage() faultStage {
	switch k {
	case FaultInternalError, FaultBadGateway, FaultUnavailable, FaultOverloaded:
		return stageAfterLimits
	case FaultPhotoRefused, FaultNoImage:
		return stageAfterGeneration
	case FaultConnectionDropped, FaultHang, FaultImageURL, FaultImageMarkdown:
		return stageAfterBilling
	default:
		return stageBeforeLimits
	}
}

// getFaultStage returns stageAfterBilling for a nil fault.
func getFaultStage(fault ModelFault) faultStage {
	if fault == nil {
		return stageAfterBilling
	}
	return fault.stage()
}

// selectFault maps sample, which is uniform in [0, 1), to a fault or nil.
func (n Noise) selectFault(sample float64) ModelFault {
	switch {
	case sample < n.RateLimitRate:
		return FaultBareRateLimit
	case sample < n.RateLimitRate+n.UnavailableRate:
		return FaultUnavailable
	case sample < n.RateLimitRate+n.UnavailableRate+n.HangRate:
		return FaultHang
	default:
		return nil
	}
}

// injectFault returns fault's response, after blocking if fault is a delay or a hang.
func (m *Model) injectFault(r *http.Request, model string, fault ModelFault) ModelResponse {
	switch fault := fault.(type) {
	case ModelResponse:
		return fault
	case DelayedFault:
		if !sleepWhileConnected(r, fault.Delay) {
			return ModelResponse{}
		}
		return m.injectFault(r, model, fault.Fault)
	}
	switch kind := fault.(FaultKind); kind {
	case FaultHang:
		<-r.Context().Done()
		return ModelResponse{}
	case FaultConnectionDropped:
		return ModelResponse{}
	case FaultBadGateway:
		return ModelResponse{http.StatusBadGateway, http.Header{"Content-Type": {"text/html"}},
			"<html>\n<head><title>502 Bad Gateway</title></head>\n<body><h1>Bad Gateway</h1></body>\n</html>\n"}
	default:
		return m.builder.buildFault(model, m.key, kind)
	}
}

type jsonObject = map[string]any

func newJSONResponse(status int, body jsonObject) ModelResponse {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return ModelResponse{status, http.Header{"Content-Type": {"application/json"}}, string(text)}
}

func (response ModelResponse) writeTo(w http.ResponseWriter) {
	if response.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	for name, values := range response.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	w.WriteHeader(response.Status)
	_, _ = io.WriteString(w, response.Body) // fails only if the client has disconnected
}
