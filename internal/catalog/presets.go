package catalog

import "magpie/internal/wire"

// chatAndMessages gives the addresses of a vendor that serves both on one host.
func chatAndMessages(host, chat, anthropic string) Bases {
	return Bases{Chat: "https://" + host + chat, Anthropic: "https://" + host + anthropic}
}

func dashScope(host, chat string) Bases { return chatAndMessages(host, chat, "/apps/anthropic") }

func xiaomi(host string) Bases { return chatAndMessages(host+".xiaomimimo.com", "/v1", "/anthropic") }

const vertexPlace = "/projects/{project}/locations/{region}"

// ChatGPTPlan is the preset of the provider that signing in with ChatGPT adds.
const ChatGPTPlan = "chatgpt-plan"

// Presets lists the vendors that magpie knows. Callers must not change it.
var Presets = []Preset{
	{
		ID: "anthropic", Name: "Anthropic", Catalog: "anthropic",
		Bases: Bases{Anthropic: "https://api.anthropic.com"},
		Auth:  AuthExclusive, Searches: true,
	},
	{
		ID: ClaudePlan, Name: "Claude (Claude Code's own login)", Catalog: "anthropic", Yields: true,
		Bases: Bases{Anthropic: "https://api.anthropic.com"},
		Auth:  AuthCaller, Agent: "claude", Prepaid: true, NoList: true, Searches: true,
	},
	{
		ID: "openai", Name: "OpenAI", Catalog: "openai",
		Bases: Bases{
			Chat:      "https://api.openai.com/v1",
			Responses: "https://api.openai.com/v1",
		},
		Searches: true, Routes: openAIRoutes,
	},
	{
		ID: "chatgpt", Name: "ChatGPT (Codex's own sign-in)", Catalog: "openai",
		Bases: Bases{Responses: "https://chatgpt.com/backend-api/codex"},
		Auth:  AuthCaller, Agent: "codex", NoList: true, Only: "gpt-[5-9]*", Searches: true,
	},
	{
		ID: ChatGPTPlan, Name: "ChatGPT", Catalog: "openai", Yields: true,
		Bases: Bases{Responses: "https://api.openai.com/v1"},
		Auth:  AuthSignIn, Prepaid: true, Only: "gpt-[5-9]*", Searches: true,
	},
	{
		ID: "google", Name: "Google", Catalog: "google",
		Bases: Bases{
			Chat:   "https://generativelanguage.googleapis.com/v1beta/openai",
			Gemini: "https://generativelanguage.googleapis.com/v1beta",
		},
		ListAPI: wire.Gemini, Routes: googleRoutes,
	},
	{
		ID: "deepseek", Name: "DeepSeek", Catalog: "deepseek",
		Bases: Bases{
			Chat:      "https://api.deepseek.com/v1",
			Responses: "https://api.deepseek.com/v1",
			Anthropic: "https://api.deepseek.com/anthropic",
		},
		BalanceURL: "/user/balance", BalancePath: "balance_infos.0.total_balance",
	},
	{
		ID: "xai", Name: "xAI", Catalog: "xai",
		Bases: Bases{
			Chat:      "https://api.x.ai/v1",
			Responses: "https://api.x.ai/v1",
		},
		DeprecatedAnthropic: "https://api.x.ai",
		Routes:              xAIRoutes,
	},
	{
		ID: "moonshot", Name: "Moonshot", Catalog: "moonshotai",
		Bases: chatAndMessages("api.moonshot.ai", "/v1", "/anthropic"),
		Regions: map[string]Region{
			"cn": {Bases: chatAndMessages("api.moonshot.cn", "/v1", "/anthropic"), Catalog: "moonshotai-cn"},
		},
		BalanceURL: "/v1/users/me/balance", BalancePath: "data.available_balance",
	},
	{
		ID: "kimi-code", Name: "Kimi Code", Catalog: "kimi-code-plan-global",
		Bases: chatAndMessages("api.kimi.ai", "/coding/v1", "/coding"),
		Regions: map[string]Region{
			"cn": {Bases: chatAndMessages("api.kimi.com", "/coding/v1", "/coding"), Catalog: "kimi-code-plan-cn"},
		},
	},
	{
		ID: "zhipu", Name: "Zhipu", Catalog: "zhipuai",
		Bases: Bases{
			Chat:      "https://open.bigmodel.cn/api/paas/v4",
			Anthropic: "https://open.bigmodel.cn/api/anthropic",
		},
		Regions: map[string]Region{"coding": {Bases: Bases{
			Chat:      "https://open.bigmodel.cn/api/coding/paas/v4",
			Responses: "https://open.bigmodel.cn/api/v1",
			Anthropic: "https://open.bigmodel.cn/api/anthropic",
		}}},
	},
	{
		ID: "zai", Name: "Z.ai", Catalog: "zai",
		Bases: Bases{
			Chat:      "https://api.z.ai/api/paas/v4",
			Anthropic: "https://api.z.ai/api/anthropic",
		},
		Regions: map[string]Region{"coding": {Bases: Bases{
			Chat:      "https://api.z.ai/api/coding/paas/v4",
			Responses: "https://api.z.ai/api/v1",
			Anthropic: "https://api.z.ai/api/anthropic",
		}}},
	},
	{
		ID: "minimax", Name: "MiniMax", Catalog: "minimax",
		Bases: chatAndMessages("api.minimax.io", "/v1", "/anthropic"),
		Regions: map[string]Region{
			"cn": {Bases: chatAndMessages("api.minimaxi.com", "/v1", "/anthropic"), Catalog: "minimax-cn"},
		},
		Routes: miniMaxRoutes,
	},
	{
		ID: "qwen", Name: "Qwen", Catalog: "alibaba",
		Bases: dashScope("dashscope-intl.aliyuncs.com", "/compatible-mode/v1"),
		Regions: map[string]Region{
			"cn":        {Bases: dashScope("dashscope.aliyuncs.com", "/compatible-mode/v1"), Catalog: "alibaba-cn"},
			"coding":    {Bases: dashScope("coding-intl.dashscope.aliyuncs.com", "/v1"), Catalog: "alibaba-coding-plan", NoList: true},
			"coding-cn": {Bases: dashScope("coding.dashscope.aliyuncs.com", "/v1"), Catalog: "alibaba-coding-plan-cn", NoList: true},
			"token":     {Bases: dashScope("token-plan.ap-southeast-1.maas.aliyuncs.com", "/compatible-mode/v1"), Catalog: "alibaba-token-plan"},
			"token-cn":  {Bases: dashScope("token-plan.cn-beijing.maas.aliyuncs.com", "/compatible-mode/v1"), Catalog: "alibaba-token-plan"},
		},
	},
	{
		ID: "xiaomi", Name: "Xiaomi MiMo", Catalog: "xiaomi", Yields: true,
		Bases: xiaomi("api"),
		Regions: map[string]Region{
			"token-ams": {Bases: xiaomi("token-plan-ams"), Catalog: "xiaomi-token-plan-ams"},
			"token-cn":  {Bases: xiaomi("token-plan-cn"), Catalog: "xiaomi-token-plan-cn"},
			"token-sgp": {Bases: xiaomi("token-plan-sgp"), Catalog: "xiaomi-token-plan-sgp"},
		},
	},
	{
		ID: "volcengine", Name: "Volcengine", Catalog: "volcengine-coding-plan",
		Bases: Bases{
			Chat:      "https://ark.cn-beijing.volces.com/api/coding/v3",
			Responses: "https://ark.cn-beijing.volces.com/api/coding/v3",
			Anthropic: "https://ark.cn-beijing.volces.com/api/coding",
		},
		NoList: true,
	},
	{
		ID: "mistral", Name: "Mistral", Catalog: "mistral",
		Bases: Bases{Chat: "https://api.mistral.ai/v1"},
	},
	{
		ID: "groq", Name: "Groq", Catalog: "groq",
		Bases: Bases{
			Chat:      "https://api.groq.com/openai/v1",
			Responses: "https://api.groq.com/openai/v1",
		},
	},
	{
		ID: "cerebras", Name: "Cerebras", Catalog: "cerebras", Yields: true,
		Bases: Bases{Chat: "https://api.cerebras.ai/v1"},
	},
	{
		ID: "bedrock", Name: "Amazon Bedrock", Catalog: "amazon-bedrock",
		Bases: Bases{
			Chat:      "https://bedrock-runtime.{region}.amazonaws.com/openai/v1",
			Responses: "https://bedrock-runtime.{region}.amazonaws.com/openai/v1",
			Anthropic: "https://bedrock-runtime.{region}.amazonaws.com/anthropic",
		},
		Region: "us-east-1", Auth: AuthExclusive, Cloud: AWS,
		NoList: true, Routes: bedrockRoutes,
		Except: "nova* llama* palmyra*", // these speak only Bedrock's own API
	},
	{
		ID: "azure", Name: "Azure OpenAI", Catalog: "azure",
		Bases: Bases{
			Chat:      "https://{resource}.openai.azure.com/openai/v1",
			Responses: "https://{resource}.openai.azure.com/openai/v1",
			Anthropic: "https://{resource}.services.ai.azure.com/anthropic",
		},
		Auth: AuthAzure, Cloud: Azure,
		PartialList: true, Routes: azureRoutes,
	},
	{
		ID: "vertex", Name: "Vertex AI", Catalog: "google-vertex", Yields: true,
		Bases: Bases{
			Chat:      "https://{region}-aiplatform.googleapis.com/v1" + vertexPlace + "/endpoints/openapi",
			Anthropic: "https://{region}-aiplatform.googleapis.com/v1" + vertexPlace + "/publishers/anthropic",
			Gemini:    "https://{region}-aiplatform.googleapis.com/v1beta1" + vertexPlace + "/publishers/google",
		},
		Region: "global", Cloud: GoogleCloud, CloudFirst: true,
		NoList: true, Routes: vertexRoutes,
		Except: "mistral* codestral*", // these have an API of their own there
	},
	{
		ID: "openrouter", Name: "OpenRouter", Catalog: "openrouter",
		Bases: Bases{
			Chat:      "https://openrouter.ai/api/v1",
			Anthropic: "https://openrouter.ai/api",
		},
	},
	{
		ID: "vercel", Name: "Vercel AI Gateway", Catalog: "vercel",
		Bases: Bases{
			Chat:      "https://ai-gateway.vercel.sh/v1",
			Responses: "https://ai-gateway.vercel.sh/v1",
			Anthropic: "https://ai-gateway.vercel.sh",
		},
	},
	{
		ID: "opencode-zen", Name: "OpenCode Zen", Catalog: "opencode",
		Bases: Bases{
			Chat:      "https://opencode.ai/zen/v1",
			Responses: "https://opencode.ai/zen/v1",
			Anthropic: "https://opencode.ai/zen",
			Gemini:    "https://opencode.ai/zen/v1",
		},
		SessionHeader: "X-Opencode-Session", OneAPI: true, Routes: zenRoutes,
	},
	{
		ID: "opencode-go", Name: "OpenCode Go", Catalog: "opencode-go", Yields: true,
		Bases: Bases{
			Chat:      "https://opencode.ai/zen/go/v1",
			Responses: "https://opencode.ai/zen/go/v1",
			Anthropic: "https://opencode.ai/zen/go",
			Gemini:    "https://opencode.ai/inference/go/google/v1beta",
		},
		SessionHeader: "X-Opencode-Session", OneAPI: true, Routes: openCodeGoRoutes,
	},
	{
		ID: "huggingface", Name: "Hugging Face", Catalog: "huggingface", Yields: true,
		Bases:       Bases{Chat: "https://router.huggingface.co/v1"},
		PartialList: true, // an id may end in the host to use, as in :groq
	},
	{
		ID: "together", Name: "Together AI", Catalog: "togetherai",
		Bases: Bases{Chat: "https://api.together.xyz/v1"},
	},
	{
		ID: "fireworks", Name: "Fireworks", Catalog: "fireworks-ai",
		Bases: Bases{Chat: "https://api.fireworks.ai/inference/v1"},
	},
	{
		ID: "siliconflow", Name: "SiliconFlow", Catalog: "siliconflow-cn",
		Bases: Bases{Chat: "https://api.siliconflow.cn/v1"},
		Regions: map[string]Region{
			"intl": {Bases: Bases{Chat: "https://api.siliconflow.com/v1"}, Catalog: "siliconflow"},
		},
	},
	{
		ID: "nvidia", Name: "NVIDIA", Catalog: "nvidia",
		Bases: Bases{Chat: "https://integrate.api.nvidia.com/v1"},
	},
	{
		ID: "ollama-cloud", Name: "Ollama Cloud", Catalog: "ollama-cloud",
		Bases: Bases{
			Chat:      "https://ollama.com/v1",
			Anthropic: "https://ollama.com",
		},
	},
	{
		ID: "ollama", Name: "Ollama",
		Bases: Bases{
			Chat:      "http://localhost:11434/v1",
			Anthropic: "http://localhost:11434",
		},
		Local: true, Paid: "*cloud", Server: Ollama,
	},
	{
		ID: "lmstudio", Name: "LM Studio",
		Bases: Bases{Chat: "http://localhost:1234/v1"},
		Local: true, Server: LMStudio,
	},
	{
		ID: "llamacpp", Name: "llama.cpp", Yields: true,
		Bases: Bases{Chat: "http://localhost:8080/v1"},
		Local: true,
	},
	{
		ID: "vllm", Name: "vLLM", Yields: true,
		Bases: Bases{Chat: "http://localhost:8000/v1"},
		Local: true,
	},
	{
		ID: "magpie", Name: "A team's magpie", ProviderID: "team", Yields: true,
		Bases:   Bases{Chat: "https://magpie.example.com"},
		Gateway: true,
	},
	{
		ID: "typesafe", Name: "TypeSafe",
		Bases: Bases{Decide: "https://api.typesafe.ai/v1"},
	},
}
