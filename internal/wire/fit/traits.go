package fit

import (
	"slices"

	"magpie/internal/wire"
)

// traits is what one model at one vendor takes, in one API.
type traits struct {
	// Tools.
	nameLength      int
	nameExtras      string // allowed in a name beyond letters, digits, _ and -
	nameLetter      bool   // a name starts with a letter or _
	strictTools     bool
	maxTools        int
	flatRoot        bool // no anyOf, oneOf or allOf at a schema's root
	customTools     bool // custom tools, namespaces and tools declared in the history
	deferred        bool // defer_loading and tool_reference
	toolFinder      bool // a search for more tools that the agent runs
	searches        bool
	maySearch       bool // nobody knows, so a search tool of its own API is sent on
	refusesSearch   bool
	noForcedTool    bool
	noNamedTool     bool // it can be forced to call a tool, but not a given one
	searchAlone     bool // web search cannot be offered beside functions
	idLength        int
	idPlain         bool // letters, digits, _ and - only
	idExact         bool // exactly idLength letters and digits
	idsOptional     bool
	resultMedia     bool // a result may hold images and files
	textFiles       bool // a text file may be given as media
	audio           bool
	textOnly        bool
	checksImageType bool
	joinsResults    bool // all of a step's results stand in one message
	items           bool // calls and results are entries of their own, in no turn

	// History.
	systemInside    bool // the prompt may stand among the messages
	lateSystem      bool // and later in the conversation
	systemAfterUser bool // but only after a user's message
	noDeveloper     bool
	noSystem        bool // but the developer role
	oneSystem       bool // one system message, in first place
	promptAsUser    bool // not even that
	alternates      bool // no side may speak twice in a row
	objectArguments bool // past calls' arguments are parsed
	attribution     bool // Claude Code's billing block means something
	noBlankText     bool
	refusedContent  []string // forms of Chat's content
	userFirst       bool
	noPrefill       bool
	noUserAfterTool bool
	codexItems      bool // messages between agents, and Codex's notes on each item
	compacts        bool // answers a compaction_trigger
	threads         bool // keeps a conversation under Anthropic's thread member

	// Reasoning.
	takesUnsigned   bool
	needsReasoning  bool // beside each past call
	signedCalls     bool
	noReasoning     bool
	thinking        thinkingStyle
	levels          []wire.Effort
	minBudget       int64
	maxBudget       int64
	alwaysThinks    bool
	splitsReasoning bool // only if asked; otherwise it stands in the text
	effortRemedies  []Remedy

	// Parameters.
	output           int64 // the largest limit, where the catalogue does not say
	needsLimit       bool
	minLimit         int64
	noLimit          bool
	completionTokens bool // Chat: only max_completion_tokens
	onlyMaxTokens    bool
	noSampling       bool
	quietSampling    bool // none while it reasons
	oneSampler       bool // temperature or top_p
	unitTemperature  bool // at most 1
	maxStops         int
	noSchemaFormat   bool
	closedSchemas    bool // an output schema's objects must forbid other members
	cacheKey         bool
	noStreamOptions  bool
	streamOnly       bool
	needsSystem      bool
	unboundedOutput  bool     // an output schema may not bound its values
	cacheMember      string   // turns the prompt cache on, where marks are needed and the API has none
	refused          []string // top-level members of a relayed request
	omitted          []Remedy // members at any depth
	refusedKeywords  []string // of tools' schemas
	limitRemedies    []Remedy

	// Anthropic's betas.
	onlyBetas    []string // if set, the starts of those that it takes
	refusedBetas []string
	deferredBeta string // its own name for the beta of deferred tools
}

type thinkingStyle uint8

const (
	thinksUnknown  thinkingStyle = iota
	thinksByBudget               // and nothing else
	thinksEitherWay
	thinksByEffort // and nothing else
)

// A quirk applies where all of its conditions hold. Later ones win.
type quirk struct {
	api     wire.API
	vendors []string
	models  models
	set     func(*traits)
}

// anyPreset matches each vendor that magpie knows, so not a custom address.
const anyPreset = "*"

var (
	openAI    = []string{"openai", "azure", "chatgpt", "chatgpt-plan"}
	reasoners = []string{"deepseek", "moonshot", "kimi-code"}

	lowToHigh = []wire.Effort{wire.EffortLow, wire.EffortMedium, wire.EffortHigh}
)

func levels(below []wire.Effort, above ...wire.Effort) []wire.Effort {
	return slices.Concat(below, lowToHigh, above)
}

var (
	lowToMax       = levels(nil, wire.EffortMax)
	lowToXHighMax  = levels(nil, wire.EffortXHigh, wire.EffortMax)
	minimalToHigh  = levels([]wire.Effort{wire.EffortMinimal})
	noneToHigh     = levels([]wire.Effort{wire.EffortNone})
	lowOrHigh      = []wire.Effort{wire.EffortLow, wire.EffortHigh}
	chatGPTRefuses = []string{"user", "stream_options", "safety_identifier", "prompt_cache_retention", "metadata"}

	// chatGPTPlanRefuses follows OpenAI's list for Sign in with ChatGPT. Members that
	// carry the prompt, such as previous_response_id, stay for the vendor to refuse.
	chatGPTPlanRefuses = slices.Concat(chatGPTRefuses, []string{"background", "max_tool_calls", "moderation", "multi_agent", "top_logprobs", "truncation"})

	// bedrockBetas follows the list in Bedrock's documentation.
	bedrockBetas = []string{
		"claude-code", "computer-use", "token-efficient-tools-2025", "interleaved-thinking", "output-128k", "context-1m",
		"context-management", "effort", "tool-search-tool", "tool-examples", "structured-outputs", "compact", "fine-grained-tool-streaming",
	}
	vertexRefuses = omissions(
		"store", "contents.parts.partMetadata", "contents.parts.functionCall.id", "contents.parts.functionResponse.id",
		"toolConfig.includeServerSideToolInvocations", "generationConfig.enableEnhancedCivicAnswers",
	)
	googleChatRefuses = []string{"store", "metadata", "prompt_cache_key", "prompt_cache_retention", "safety_identifier"}
)

func omissions(paths ...string) []Remedy {
	remedies := make([]Remedy, len(paths))
	for i, path := range paths {
		remedies[i] = Remedy{Kind: Omit, Name: path}
	}
	return remedies
}

func replaysReasoning(t *traits) {
	t.needsReasoning = true
	t.takesUnsigned = true
}

func cannotBeForced(t *traits) {
	t.alwaysThinks = true
	t.noForcedTool = true
}

func fixesSampling(t *traits) { t.noSampling = true }

func madeByOpenAI(t *traits) {
	t.noDeveloper = false
	t.takesUnsigned = false
	t.lateSystem = true
	t.cacheKey = true
	t.customTools = true
	t.deferred = true
}

func chatByOpenAI(t *traits) {
	madeByOpenAI(t)
	t.maxTools = 128
	t.idLength = 40
}

var quirks = []quirk{
	// Each API as its makers define it, which is all that is known of a custom address.
	{api: wire.Anthropic, set: func(t *traits) {
		t.nameLength = 64
		t.flatRoot = true
		t.deferred = true
		t.idPlain = true
		t.resultMedia = true
		t.joinsResults = true
		t.noBlankText = true
		t.needsLimit = true
		t.unitTemperature = true
		t.closedSchemas = true
		t.checksImageType = true
		t.minBudget = 1024
	}},
	{api: wire.Chat, set: func(t *traits) {
		t.nameLength = 64
		t.flatRoot = true
		t.idLength = 40
		t.audio = true
		t.maxStops = 4
		t.customTools = true
		t.systemInside = true
		t.noDeveloper = true
		t.takesUnsigned = true
		t.strictTools = true
	}},
	{api: wire.Responses, set: func(t *traits) {
		t.nameLength = 64
		t.flatRoot = true
		t.customTools = true
		t.deferred = true
		t.idLength = 64
		t.resultMedia = true
		t.items = true
		t.systemInside = true
		t.minLimit = 16
		t.cacheKey = true
		t.strictTools = true
	}},
	{api: wire.Gemini, set: func(t *traits) {
		t.nameLength = 64
		t.nameExtras = ".:"
		t.nameLetter = true
		t.idsOptional = true
		t.joinsResults = true
		t.textFiles = true
		t.audio = true
		t.userFirst = true
		t.signedCalls = true
		t.searchAlone = true
		t.maxStops = 5
		t.maxBudget = 24576
	}},
	{vendors: []string{""}, set: func(t *traits) { t.maySearch = true }},

	// Vendors that copy an API lack its newer parts.
	{vendors: []string{anyPreset}, set: func(t *traits) {
		t.customTools = false
		t.deferred = false
	}},
	{api: wire.Anthropic, vendors: []string{anyPreset}, set: func(t *traits) { t.takesUnsigned = true }},
	{api: wire.Responses, vendors: []string{anyPreset}, set: func(t *traits) { t.noDeveloper = true }},

	// Models, wherever they are served.
	{api: wire.Anthropic, models: models{family: "claude"}, set: func(t *traits) {
		t.nameLength = 128
		t.deferred = true
		t.attribution = true
		t.takesUnsigned = false
		t.thinking = thinksByBudget
	}},
	{models: models{family: "claude"}, set: func(t *traits) {
		t.checksImageType = true
		t.unboundedOutput = true
	}},
	{models: models{family: "claude", from: 4.1}, set: func(t *traits) { t.oneSampler = true }},
	{models: models{family: "claude", from: 4.5}, set: func(t *traits) { t.output = 64000 }},
	{models: models{family: "claude", from: 4.6}, set: func(t *traits) {
		t.noPrefill = true
		t.thinking = thinksEitherWay
		t.levels = lowToMax
		t.output = 128000
	}},
	{models: models{family: "claude", from: 4.7}, set: func(t *traits) {
		t.noSampling = true
		t.thinking = thinksByEffort
		t.levels = lowToXHighMax
	}},
	{api: wire.Anthropic, vendors: []string{"anthropic", ""}, models: models{family: "claude", from: 4.8}, set: func(t *traits) {
		t.systemAfterUser = true
	}},
	{api: wire.Anthropic, vendors: []string{""}, models: models{family: "claude"}, set: func(t *traits) { t.threads = true }},
	{models: models{family: "claude", word: "fable"}, set: func(t *traits) { t.alwaysThinks = true }},
	{models: models{family: "claude", word: "fable", from: 5.1}, set: cannotBeForced},
	{models: models{family: "claude", word: "opus", from: 5.5}, set: cannotBeForced},
	{models: models{family: "claude", word: "sonnet", from: 5.5}, set: cannotBeForced},

	{api: wire.Chat, models: models{family: "gpt"}, set: chatByOpenAI},
	{api: wire.Chat, models: models{family: "o"}, set: chatByOpenAI},
	{api: wire.Responses, models: models{family: "gpt"}, set: madeByOpenAI},
	{models: models{family: "gpt", below: 5}, set: func(t *traits) { t.noReasoning = true }},
	{models: models{family: "o"}, set: func(t *traits) {
		t.completionTokens = true
		t.noSampling = true
		t.maxStops = -1
		t.levels = lowToHigh
		t.output = 100000
	}},
	{models: models{family: "gpt", from: 5}, set: func(t *traits) {
		t.completionTokens = true
		t.quietSampling = true
		t.maxStops = -1
		t.flatRoot = false
		t.output = 128000
	}},
	{models: models{family: "gpt", from: 5, below: 5.1}, set: func(t *traits) {
		t.noSampling = true
		t.levels = minimalToHigh
	}},
	{models: models{family: "gpt", from: 5.1, below: 5.2}, set: func(t *traits) { t.levels = noneToHigh }},

	{api: wire.Gemini, models: models{family: "gemini", below: 3}, set: func(t *traits) {
		t.signedCalls = false
		t.thinking = thinksByBudget
	}},
	{api: wire.Gemini, models: models{family: "gemini", below: 3, word: "pro"}, set: func(t *traits) {
		t.minBudget = 128
		t.maxBudget = 32768
		t.alwaysThinks = true
	}},
	{models: models{family: "gemini", from: 2.5}, set: func(t *traits) { t.output = 65536 }},
	{models: models{family: "gemini", below: 2.5}, set: func(t *traits) { t.noReasoning = true }},
	{api: wire.Gemini, models: models{family: "gemini", from: 3}, set: func(t *traits) {
		t.resultMedia = true
		t.thinking = thinksEitherWay
		t.levels = minimalToHigh
		t.alwaysThinks = true
	}},
	{api: wire.Gemini, models: models{family: "gemini", from: 3, word: "pro"}, set: func(t *traits) { t.levels = lowOrHigh }},

	{models: models{family: "deepseek"}, set: replaysReasoning},
	{models: models{family: "kimi"}, set: replaysReasoning},

	// Vendors.
	{api: wire.Anthropic, vendors: []string{"anthropic"}, set: func(t *traits) {
		t.searches = true
		t.threads = true
		t.attribution = true
		t.deferred = true
		t.takesUnsigned = false
	}},
	{api: wire.Chat, vendors: openAI, set: func(t *traits) {
		chatByOpenAI(t)
		t.completionTokens = true
	}},
	{api: wire.Responses, vendors: openAI, set: madeByOpenAI},
	{api: wire.Responses, vendors: openAI, set: func(t *traits) { t.compacts = true }},
	{api: wire.Responses, vendors: []string{"openai", "chatgpt"}, set: func(t *traits) { t.codexItems = true }},
	{api: wire.Responses, vendors: []string{"openai", "azure", ""}, models: models{family: "gpt", from: 5.4}, set: func(t *traits) {
		t.toolFinder = true
	}},
	{vendors: []string{"chatgpt"}, set: func(t *traits) { t.toolFinder = true }},
	{api: wire.Responses, vendors: []string{"openai", "chatgpt", "chatgpt-plan", "xai"}, set: func(t *traits) { t.searches = true }},
	{vendors: []string{"chatgpt", "chatgpt-plan"}, set: func(t *traits) {
		t.streamOnly = true
		t.needsSystem = true
		t.noSystem = true
		t.noLimit = true
		t.noSampling = true
		t.refused = chatGPTRefuses
	}},
	{vendors: []string{"chatgpt-plan"}, set: func(t *traits) {
		t.compacts = false
		t.refused = chatGPTPlanRefuses
	}},
	{api: wire.Gemini, vendors: []string{"google", "vertex"}, set: func(t *traits) { t.searches = true }},
	{api: wire.Gemini, vendors: []string{"vertex"}, set: func(t *traits) { t.omitted = vertexRefuses }},
	{api: wire.Chat, vendors: []string{"google"}, set: func(t *traits) {
		t.takesUnsigned = false
		t.refused = googleChatRefuses
	}},
	{api: wire.Anthropic, vendors: []string{"bedrock"}, set: func(t *traits) {
		t.onlyBetas = bedrockBetas
		t.deferredBeta = "tool-search-tool-2025-10-19"
	}},
	{api: wire.Chat, vendors: []string{"openrouter"}, models: models{family: "claude"}, set: func(t *traits) {
		t.cacheMember = `"cache_control":{"type":"ephemeral"}`
	}},
	{api: wire.Chat, vendors: []string{"vercel"}, models: models{family: "claude"}, set: func(t *traits) {
		t.cacheMember = `"providerOptions":{"gateway":{"caching":"auto"}}`
	}},
	{api: wire.Chat, vendors: []string{"minimax"}, set: func(t *traits) { t.splitsReasoning = true }},
	{vendors: []string{"moonshot"}, models: models{family: "kimi", from: 2.5}, set: fixesSampling},
	{vendors: []string{"kimi-code"}, set: fixesSampling},
	{api: wire.Chat, vendors: []string{"google"}, models: models{family: "gemini", from: 3}, set: func(t *traits) { t.signedCalls = true }},
	{vendors: reasoners, set: replaysReasoning},
	{api: wire.Chat, vendors: reasoners, set: func(t *traits) { t.idLength = 0 }},
	{vendors: []string{"deepseek"}, set: func(t *traits) {
		t.noSchemaFormat = true
		t.onlyMaxTokens = true
		t.levels = lowToMax
	}},
	{vendors: []string{"groq", "cerebras"}, set: func(t *traits) {
		t.takesUnsigned = false
		t.needsReasoning = false
		t.cacheKey = false
	}},
	{vendors: []string{"mistral"}, set: func(t *traits) {
		t.idLength = 9
		t.idExact = true
		t.noUserAfterTool = true
		t.noPrefill = true
		t.takesUnsigned = false
		t.needsReasoning = false
		t.onlyMaxTokens = true
		t.noStreamOptions = true
	}},
}

func (t *traits) load(target *Target) {
	vendor, model := vendorOf(target), parseModel(target.Model)
	for i := range quirks {
		q := &quirks[i]
		if (q.api == "" || q.api == target.API) && q.models.match(&model) &&
			(q.vendors == nil || slices.Contains(q.vendors, vendor) || (q.vendors[0] == anyPreset && vendor != "")) {
			q.set(t)
		}
	}
	if len(target.Levels) > 0 {
		t.levels = target.Levels
	}
	if target.Known {
		t.noReasoning = !target.Reasoning
	}
	t.needsReasoning = t.needsReasoning && !t.noReasoning && !t.items
	t.searches = t.searches || (target.Searches && target.API != wire.Chat)
	t.noSampling = t.noSampling || target.NoTemperature
	t.textOnly = target.TextOnly
	if target.Plugin {
		t.maySearch = false                                      // a plugin says so if it searches
		t.streamOnly = t.streamOnly || target.API == wire.Gemini // its fetch is promised only that address of Gemini's
	}
	for _, remedy := range target.Remedies {
		if remedy.Reaches(target.API, target.Shape) {
			t.learn(remedy)
		}
	}
}

// Searches reports whether the target is known to run the request's web search.
func Searches(target *Target) bool {
	var t traits
	t.load(target)
	native := target.Shape.API == target.API
	return (target.Gateway && native) || t.takesSearch(native, target.Shape.Tools)
}

func (t *traits) takesSearch(native, functions bool) bool {
	return t.searches && (native || !functions || !t.searchAlone)
}

func (t *traits) sendsSearch(native, functions bool) bool {
	return t.takesSearch(native, functions) || (native && t.maySearch)
}

// Compacts reports whether the target serves OpenAI's compaction.
func Compacts(target *Target) bool {
	var t traits
	t.load(target)
	return t.items && t.customTools
}
