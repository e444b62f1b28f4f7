package bot

import (
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/internal/job"
	"sticker-bot/quota"
)

// The limits for one user. Staff have none.
const (
	maxRepliesPerMinute = 20 // of each replyTopic
	maxPhotosPerMinute  = 20 // an unusable file uses no allowance, so the allowance cannot limit these
	maxWrongCodes       = 8
	wrongCodeWindow     = 10 * time.Minute
)

type userLimits struct {
	updates    *quota.KeyedLimiter[int64] // each update id once
	albums     *quota.KeyedLimiter[albumKey]
	replies    *quota.KeyedLimiter[replyLimitKey]
	optIns     *quota.KeyedLimiter[job.ID] // detects a double tap
	photos     *quota.KeyedLimiter[int64]
	wrongCodes *quota.KeyedLimiter[int64]
	// phraseLookups limits lookups of ordinary text that happens to have the form of a claim code.
	phraseLookups *quota.KeyedLimiter[int64]
}

// albumKey separates an album's images from its other items, so that a video in it does not hide them.
type albumKey struct {
	idempotencyKey string
	isImage        bool
}

// replyLimitKey separates a user's replies by topic, so that chatter cannot use up the replies to photos.
type replyLimitKey struct {
	userID    int64
	isUnknown bool
	topic     replyTopic
}

type replyTopic int

const (
	topicText replyTopic = iota
	topicPhoto
	topicCallback
)

func newUserLimits() userLimits {
	return userLimits{
		updates:       quota.NewKeyedLimiter[int64](1, 24*time.Hour),
		albums:        quota.NewKeyedLimiter[albumKey](1, time.Hour),
		replies:       quota.NewKeyedLimiter[replyLimitKey](maxRepliesPerMinute, time.Minute),
		optIns:        quota.NewKeyedLimiter[job.ID](1, chat.DoubleTapWindow),
		photos:        quota.NewKeyedLimiter[int64](maxPhotosPerMinute, time.Minute),
		wrongCodes:    quota.NewKeyedLimiter[int64](maxWrongCodes, wrongCodeWindow),
		phraseLookups: quota.NewKeyedLimiter[int64](maxWrongCodes, wrongCodeWindow),
	}
}
