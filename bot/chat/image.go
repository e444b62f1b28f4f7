package chat

import (
	"slices"

	"github.com/go-telegram/bot/models"
)

// ImageFile is a photo, or a document that may be one: only its bytes can tell.
type ImageFile struct {
	FileID    string `json:"file"`
	ByteCount int64  `json:"bytes"`
	IsPhoto   bool   `json:"is_photo"` // Telegram encoded it, as a 4:2:0 JPEG of at most 2,560 px on a side
}

// FindImageFile returns the message's largest photo size or its document. It returns the zero
// value for any other message, including an animation.
func FindImageFile(message *models.Message) ImageFile {
	switch {
	case len(message.Photo) > 0:
		largest := slices.MaxFunc(message.Photo, func(a, b models.PhotoSize) int { return a.Width*a.Height - b.Width*b.Height })
		return ImageFile{largest.FileID, int64(largest.FileSize), true}
	case message.Document != nil && message.Animation == nil:
		return ImageFile{message.Document.FileID, message.Document.FileSize, false}
	default:
		return ImageFile{}
	}
}
