package settings

import (
	"strings"
	"time"

	"magpie/internal/gateway"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
)

// The values of Searcher that name no model.
const (
	SearcherAuto = "auto"
	SearcherOff  = "off"
)

// The settings that stand alone. Sharing and redaction have files of their own.
var (
	Port = define(Setting[int]{
		Key:     "port",
		Default: 3425,
		Help:    "The gateway's port, from its next start. MAGPIE_ADDR overrides it.",
		Check:   between(1, 65535),
	})
	Proxy = define(Setting[string]{
		Key:   "proxy",
		Help:  "An http, https or socks5 proxy for vendors, or direct. Empty follows the environment.",
		Check: provider.CheckProxy,
		Mask:  provider.MaskProxy,
	})
	ClassifyTimeout = define(Setting[int]{
		Key:     "classifyTimeout",
		Default: int(route.DefaultClassifyTimeout / time.Second),
		Help:    "Seconds that a turn waits for a group's classifier.",
		Check:   between(1, 60),
	})
	RequestMemory = define(Setting[int]{
		Key:     "requestMemory",
		Default: gateway.DefaultMemory >> 20,
		Help:    "MiB of memory for all requests in flight. Past it, a request waits briefly and is then told to try again.",
		Check:   between(32, 1<<20),
	})
	Searcher = define(Setting[string]{
		Key:     "searcher",
		Default: SearcherAuto,
		Help:    "The model that searches the web for those that cannot: provider/model, auto or off.",
		Check:   checkSearcher,
	})
	PluginAutoUpdate = define(Setting[bool]{
		Key:     "pluginAutoUpdate",
		Default: true,
		Help:    "Update @magpie-community plugins every hour, to releases a day old that ask for nothing new.",
	})
	Notifications = define(Setting[bool]{
		Key:  "notifications",
		Help: "Show a desktop notification when a plan reaches 90%, requests move to another account, or a sign-in expires.",
	})
	Language = define(Setting[string]{
		Key:     "language",
		Default: "auto",
		Choices: []string{"auto", "en", "zh", "ja"},
		Help:    "The window's language. auto follows the browser.",
	})
	Theme = define(Setting[string]{
		Key:     "theme",
		Default: "auto",
		Choices: []string{"auto", "light", "dark"},
		Help:    "The window's colours. auto follows the system.",
	})
)

func checkSearcher(name string) error {
	if name != SearcherAuto && name != SearcherOff && !strings.Contains(name, "/") {
		return problem.New("setting.searcher", "must be auto, off or provider/model")
	}
	return nil
}
