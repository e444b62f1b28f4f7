package chat

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/panics"
	"sticker-bot/internal/shutdown"
)

const (
	maxTasksPerKey = 30   // TryEnqueue drops a task whose key has this many waiting
	maxKeyCount    = 5000 // see IsOverloaded
)

// Task makes calls to Telegram, and reads or renders whatever they need.
type Task func(context.Context) error

// QueueKey identifies a sequence of tasks that run in order.
type QueueKey struct {
	ChatID int64
	Kind   TaskKind
}

// TaskKind separates a chat's tasks that must not wait for each other.
type TaskKind int

const (
	TaskMessage TaskKind = iota
	TaskToast            // an answer to a callback query, which is not rate limited
	TaskClaim            // a booth guest's QR code, for which they are standing by
	TaskCleanup          // a cosmetic edit or deletion, at the lowest priority
)

// SendQueue runs tasks with the same QueueKey sequentially and different keys concurrently. A key
// has a goroutine only while it has tasks.
type SendQueue struct {
	client  *telegram.Client
	log     *slog.Logger
	ctx     context.Context // tasks outlive the updates that they answer
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	waiting  map[QueueKey][]Task // has a key while its goroutine runs
	isClosed bool
}

// NewSendQueue returns a queue that runs tasks until Close.
func NewSendQueue(client *telegram.Client, log *slog.Logger) *SendQueue {
	q := &SendQueue{client: client, log: log, waiting: map[QueueKey][]Task{}}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	return q
}

// Enqueue adds a task that must not be dropped, such as a reply to an admin.
func (q *SendQueue) Enqueue(key QueueKey, task Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addTask(key, task)
}

// TryEnqueue adds a task unless key has maxTasksPerKey waiting.
func (q *SendQueue) TryEnqueue(key QueueKey, task Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting[key]) < maxTasksPerKey {
		q.addTask(key, task)
	}
}

// EnqueueText is Enqueue for a text message at telegram.PriorityReply.
func (q *SendQueue) EnqueueText(to telegram.Destination, text telegram.Text) {
	q.Enqueue(QueueKey{ChatID: to.ChatID}, func(ctx context.Context) error {
		_, err := q.client.SendText(ctx, to, telegram.PriorityReply, text)
		return err
	})
}

// EnqueueDeletion deletes a message that is no longer needed, at the lowest priority.
func (q *SendQueue) EnqueueDeletion(message telegram.Message) {
	q.TryEnqueue(QueueKey{message.ChatID, TaskCleanup}, func(ctx context.Context) error { return q.client.DeleteMessage(ctx, message) })
}

// IsOverloaded reports whether so many chats have tasks that unverified users should get no reply.
func (q *SendQueue) IsOverloaded() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) >= maxKeyCount
}

func (q *SendQueue) addTask(key QueueKey, task Task) {
	if q.isClosed {
		return
	}
	tasks, isRunning := q.waiting[key]
	q.waiting[key] = append(tasks, task)
	if !isRunning {
		q.workers.Go(func() { q.runTasks(key) })
	}
}

func (q *SendQueue) runTasks(key QueueKey) {
	for task := q.popTask(key); task != nil; task = q.popTask(key) {
		err := panics.RunWithRecover(q.log, func() error { return task(q.ctx) })
		if err != nil && q.ctx.Err() == nil && !IsExpectedSendError(err) {
			q.log.Warn("reply not sent", "error", err)
		}
	}
}

func (q *SendQueue) popTask(key QueueKey) Task {
	q.mu.Lock()
	defer q.mu.Unlock()
	tasks := q.waiting[key]
	if len(tasks) == 0 || q.ctx.Err() != nil {
		delete(q.waiting, key)
		return nil
	}
	q.waiting[key] = tasks[1:]
	return tasks[0]
}

// Close stops accepting tasks, and returns when those queued have run or shutdown.SendGracePeriod has passed.
func (q *SendQueue) Close() {
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	deadline := time.AfterFunc(shutdown.SendGracePeriod, q.cancel)
	q.workers.Wait()
	deadline.Stop()
	q.cancel()
}

// IsExpectedSendError reports whether a send failed because of its recipient, so that it is not worth logging.
func IsExpectedSendError(err error) bool {
	return errors.Is(err, telegram.ErrQueueFull) || errors.Is(err, telegram.ErrChatUnreachable) || errors.Is(err, telegram.ErrMessageNotFound)
}
