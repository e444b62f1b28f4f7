package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"sticker-bot/internal/app"
	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

const (
	// Only the fakes accept these.
	botToken    = "100:demo-token-for-the-fake-telegram"
	providerKey = "demo-key-for-the-fake-models"

	botUsername     = "demo_bot"
	startLinkPrefix = "https://t.me/" + botUsername + "?start="
	dailyLimit      = 300
	// modelLatency is about a tenth of a real model's.
	modelLatency = 2500 * time.Millisecond

	adminUserID          = 1
	firstGuestUserID     = 2
	firstSimulatedUserID = 1_000_000
)

// environment is the real app and the fake services and users around it.
type environment struct {
	app           *app.App
	panelPassword string // the site supplies it for the visitor

	telegram      *fake.Telegram
	providers     []*provider
	admin         *fake.User
	loadGenerator *loadGenerator

	mu              sync.Mutex
	guests          map[locales.Language]*fake.User // the guest whose chat is shown, by the page's language
	nextGuestUserID int64
}

func newEnvironment(ctx context.Context, dataDirectory, publicURL string, log io.Writer) (*environment, error) {
	cfg, err := config.Load([]string{
		"TELEGRAM_BOT_TOKEN=" + botToken, "GEMINI_API_KEY=" + providerKey, "OPENAI_API_KEY=" + providerKey, "FALLBACK_AI_PROVIDER=openai",
		"EVENT_NAME=Demo Party", "EVENT_BUDGET_USD=50", fmt.Sprint("IMAGE_RPD_LIMIT=", dailyLimit),
		"DATA_DIR=" + dataDirectory, "PANEL_PASSWORD=" + rand.Text(),
	}, "", config.RequireBotKeys)
	if err != nil {
		return nil, err
	}
	cfg.PublicURL = publicURL  // Load would reject http:// on an address other than loopback
	routes := cfg.ListRoutes() // Gemini's two models, then OpenAI's one
	telegram := fake.NewTelegram(botToken, botUsername)
	gemini, openAI := fake.NewGemini(providerKey), fake.NewOpenAI(providerKey)
	e := &environment{
		panelPassword: cfg.PanelPassword.Reveal(), telegram: telegram, admin: telegram.AddUser(adminUserID, "Organizer", "en"), loadGenerator: newLoadGenerator(telegram),
		providers: []*provider{newProvider(routes[0].Route, gemini), newProvider(routes[len(routes)-1].Route, openAI)},
		guests:    map[locales.Language]*fake.User{}, nextGuestUserID: firstGuestUserID,
	}
	e.replaceGuest(locales.English, locales.English)
	e.replaceGuest(locales.Russian, locales.Russian)

	network := fake.NewNetwork()
	network.Handle(fake.TelegramHost, telegram)
	network.Handle(fake.GeminiHost, gemini)
	network.Handle(fake.OpenAIHost, openAI)
	dependencies := core.NewDefaultDependencies(log)
	dependencies.HTTP = network.Client()

	if err := seedLatency(ctx, cfg); err != nil {
		return nil, err
	}
	if e.app, err = app.New(ctx, cfg, dependencies); err != nil {
		return nil, err
	}
	if err := e.seedEvent(ctx); err != nil {
		return nil, errors.Join(err, e.app.Close())
	}
	return e, nil
}

// seedLatency stores one request for each route, so that the first guest's estimate uses modelLatency.
func seedLatency(ctx context.Context, cfg config.Config) error {
	s, err := core.OpenStore(ctx, cfg)
	if err != nil {
		return err
	}
	for _, route := range cfg.ListRoutes() {
		_, storeErr := storePastRequest(ctx, s, route.Route, "")
		err = errors.Join(err, storeErr)
	}
	return errors.Join(err, s.Close())
}

// seedEvent turns on the features that no variable sets, and has the admin open the owner link,
// which begins the guided setup.
func (e *environment) seedEvent(ctx context.Context) error {
	active, err := e.app.Store.GetActiveEvent(ctx)
	if err != nil {
		return err
	}
	if _, err := e.app.Pipeline.UpdateEvent(ctx, active.ID, func(active *event.Event) error {
		active.Styles, active.Wall = []event.Style{event.DefaultStyle, "chibi", "comic"}, event.WallOn
		return nil
	}); err != nil {
		return err
	}
	ownerLink, err := e.app.Console.GetOwnerLink(ctx)
	e.admin.SendText("/start " + strings.TrimPrefix(ownerLink, startLinkPrefix))
	return err
}

// runBot runs the bot and the load generator until ctx ends.
func (e *environment) runBot(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go e.loadGenerator.runArrivals(ctx)
	return e.app.Run(ctx)
}

func (e *environment) getGuest(pageLanguage locales.Language) *fake.User {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.guests[pageLanguage]
}

// replaceGuest gives the page in pageLanguage a new guest whose Telegram app is in appLanguage.
func (e *environment) replaceGuest(pageLanguage, appLanguage locales.Language) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.guests[pageLanguage] = e.telegram.AddUser(e.nextGuestUserID, pageLanguage.Translate("demo.guest.name"), string(appLanguage))
	e.nextGuestUserID++
}

// listGuestSets returns the guests' sticker sets, oldest first. It omits the wall's shared sets, which the admin owns.
func (e *environment) listGuestSets() []fake.StickerSet {
	return slices.DeleteFunc(e.telegram.ListStickerSets(), func(set fake.StickerSet) bool { return set.OwnerID == adminUserID })
}

// getScanCommand returns the message that scanning the active event's QR code sends.
func (e *environment) getScanCommand(ctx context.Context) (string, error) {
	active, err := e.app.Store.GetActiveEvent(ctx)
	return "/start " + active.Code, err
}

func (e *environment) getStatus(ctx context.Context) (pipeline.Status, error) {
	active, err := e.app.Store.GetActiveEvent(ctx)
	if err != nil {
		return pipeline.Status{}, err
	}
	return e.app.Pipeline.GetStatus(ctx, active)
}
