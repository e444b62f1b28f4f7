package providers

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	// maxResponseBytes includes Gemini's thought signatures, which can be twice the image and are discarded.
	maxResponseBytes = 96 << 20
	// maxRetainedBytes bounds the decoded images. A 2048 px RGBA sheet of pure noise has 16 MB.
	maxRetainedBytes = 20 << 20
	// maxTextBytes bounds the rest of a response, which the SDK parses.
	maxTextBytes = 256 << 10
	// A JSON string of minExtractedBytes or more is extracted. It is also the size of the read buffer.
	minExtractedBytes = 16 << 10
)

var errResponseTooLarge = fmt.Errorf("the response is too large: the limit is %d MB of images and %d KB of text", maxRetainedBytes>>20, maxTextBytes>>10)

// responseBody is a response whose long base64 strings were decoded as they arrived.
type responseBody struct {
	text []byte // the body, with a base64 placeholder for each extracted string
	// extracted holds the chunks of each decoded string, by decoded placeholder.
	extracted          map[string][][]byte
	extractedByteCount int
}

// resolvePlaceholder returns the data that placeholder stands for, and drops all extracted strings.
// Any other value is returned unchanged.
func (b *responseBody) resolvePlaceholder(placeholder []byte) []byte {
	chunks, isExtracted := b.extracted[string(placeholder)]
	b.extracted = nil
	if isExtracted {
		return bytes.Join(chunks, nil)
	}
	return placeholder
}

// readFrom reads source to its end. After each read it calls reserve with the retained byte count.
func (b *responseBody) readFrom(source io.ReadCloser, reserve func(byteCount int) error) error {
	b.extracted = map[string][][]byte{}
	scanner := &bodyScanner{body: b, reserve: reserve, reader: bufio.NewReaderSize(http.MaxBytesReader(nil, source, maxResponseBytes), minExtractedBytes)}
	var err error
	for err == nil {
		var segment []byte
		var endsAtQuote bool
		segment, endsAtQuote, err = scanner.readSegment()
		if b.text = append(b.text, segment...); endsAtQuote && err == nil {
			b.text = append(b.text, '"')
			err = scanner.readString()
		}
	}
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return errResponseTooLarge
	}
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is a dropped connection
		return err
	}
	b.text = bytes.TrimSpace(b.text)
	return nil
}

// bodyScanner splits a body at its unescaped quotation marks. The body need not be valid JSON.
type bodyScanner struct {
	body           *responseBody
	reader         *bufio.Reader
	reserve        func(byteCount int) error
	backslashCount int // at the end of the previous segment
}

// readSegment returns the bytes up to and excluding the next unescaped quotation mark, or a prefix
// of them. segment is valid until the next call.
func (s *bodyScanner) readSegment() (segment []byte, endsAtQuote bool, err error) {
	retainedByteCount := len(s.body.text) + s.body.extractedByteCount
	if len(s.body.text) > maxTextBytes || retainedByteCount > maxRetainedBytes {
		return nil, false, errResponseTooLarge
	}
	if err := s.reserve(retainedByteCount); err != nil {
		return nil, false, err
	}
	segment, err = s.reader.ReadSlice('"')
	content, hasQuote := bytes.CutSuffix(segment, []byte(`"`))
	backslashCount := len(content) - len(bytes.TrimRight(content, `\`))
	if backslashCount == len(content) {
		backslashCount += s.backslashCount
	}
	if s.backslashCount = backslashCount; hasQuote {
		s.backslashCount = 0
	}
	if hasQuote && backslashCount%2 == 0 {
		return content, true, nil
	}
	if errors.Is(err, bufio.ErrBufferFull) {
		err = nil
	}
	return segment, false, err
}

// readString reads the rest of a string and appends it, or its replacement, to the body's text.
func (s *bodyScanner) readString() error {
	body, start := s.body, len(s.body.text)
	for len(body.text)-start < minExtractedBytes {
		segment, isLast, err := s.readSegment()
		if body.text = append(body.text, segment...); isLast {
			body.text = append(body.text, '"')
		}
		if isLast || err != nil {
			return err
		}
	}
	head := slices.Clone(body.text[start:])
	body.text = body.text[:start]
	replacement, err := s.extractString(head)
	body.text = append(append(body.text, replacement...), '"')
	return err
}

// extractString reads the rest of the long string that begins with head. It returns a placeholder
// if the string is base64, nothing for a thought signature, and otherwise a truncated copy.
func (s *bodyScanner) extractString(head []byte) (replacement []byte, err error) {
	isSignature := bytes.HasSuffix(bytes.TrimRight(s.body.text, "\": \t\r\n"), []byte("thoughtSignature"))
	decoder := chunkDecoder{isInvalid: isSignature}
	for segment, isLast := head, false; ; {
		s.body.extractedByteCount += decoder.decodeSegment(segment, isLast)
		if isLast {
			break
		}
		if segment, isLast, err = s.readSegment(); err != nil {
			return nil, err
		}
	}
	switch {
	case isSignature:
		return nil, nil
	case decoder.isInvalid:
		const maxPrefixBytes = 512
		prefix := head[:maxPrefixBytes]
		return append(prefix[:findIncompleteEscape(prefix)], "…"...), nil
	}
	placeholder := fmt.Sprint("extracted string ", len(s.body.extracted))
	s.body.extracted[placeholder] = decoder.chunks
	return base64.StdEncoding.AppendEncode(nil, []byte(placeholder)), nil
}

// chunkDecoder decodes a base64 JSON string one segment at a time. Some gateways escape "/", "+" or "=".
type chunkDecoder struct {
	chunks    [][]byte
	isInvalid bool
	escaped   []byte // input that is not yet unescaped
	encoded   []byte // unescaped input that is not yet decoded
}

// decodeSegment returns the number of bytes that it added to chunks.
func (d *chunkDecoder) decodeSegment(segment []byte, isLast bool) int {
	if d.isInvalid {
		return 0
	}
	if len(d.escaped) == 0 && bytes.IndexByte(segment, '\\') < 0 {
		d.encoded = append(d.encoded, segment...)
	} else {
		d.escaped = append(d.escaped, segment...)
		end := len(d.escaped)
		if !isLast {
			end = findIncompleteEscape(d.escaped)
		}
		var unescaped string
		d.isInvalid = json.Unmarshal(fmt.Appendf(nil, `"%s"`, d.escaped[:end]), &unescaped) != nil
		d.encoded = append(d.encoded, strings.NewReplacer("\r", "", "\n", "").Replace(unescaped)...)
		d.escaped = slices.Delete(d.escaped, 0, end)
	}
	end := len(d.encoded)
	if !isLast {
		end -= end % 4
	}
	chunk, err := base64.StdEncoding.AppendDecode(nil, d.encoded[:end])
	d.encoded = slices.Delete(d.encoded, 0, end)
	d.chunks, d.isInvalid = append(d.chunks, chunk), d.isInvalid || err != nil
	return len(chunk)
}

// findIncompleteEscape returns an index near the end of text at which no escape sequence is split.
func findIncompleteEscape(text []byte) int {
	index := bytes.LastIndexByte(text, '\\')
	if index < 0 || len(text)-index >= len(`\u0000`) {
		return len(text)
	}
	return len(bytes.TrimRight(text[:index], `\`))
}
