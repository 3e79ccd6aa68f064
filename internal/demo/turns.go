package demo

import "magpie/internal/wire"

const (
	instructions = `"You are a coding agent."`
	greeting     = `"Say hello."`
	toolNamed    = `"name":"read_file","description":"Reads a file."`
	toolInput    = `{"type":"object","properties":{"path":{"type":"string"}}}`
)

// turns are bodies with instructions and a tool, as agents send them. Many plugins leave any other request alone.
var turns = map[wire.API]string{
	wire.Anthropic: `{"model":"MODEL","max_tokens":100,"system":` + instructions +
		`,"messages":[{"role":"user","content":` + greeting + `}]` +
		`,"tools":[{` + toolNamed + `,"input_schema":` + toolInput + `}]}`,
	wire.Chat: `{"model":"MODEL","messages":[{"role":"system","content":` + instructions + `},{"role":"user","content":` + greeting + `}]` +
		`,"tools":[{"type":"function","function":{` + toolNamed + `,"parameters":` + toolInput + `}}]}`,
	wire.Responses: `{"model":"MODEL","instructions":` + instructions +
		`,"input":[{"role":"user","content":` + greeting + `}]` +
		`,"tools":[{"type":"function",` + toolNamed + `,"parameters":` + toolInput + `}]}`,
	wire.Gemini: `{"systemInstruction":{"parts":[{"text":` + instructions + `}]}` +
		`,"contents":[{"role":"user","parts":[{"text":` + greeting + `}]}]` +
		`,"tools":[{"functionDeclarations":[{` + toolNamed + `,"parametersJsonSchema":` + toolInput + `}]}]}`,
}
