package modelserver

import (
	"fmt"
	"net/http"
	"strings"
)

// wire is one provider's format.
type wire struct {
	// events is a streamed reply, and whole is one that is not.
	events  func(r reply, model string) []string
	whole   func(r reply, model string) string
	failure func(s Step) string
}

func wireFor(path string) (wire, bool) {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return wire{anthropicEvents, anthropicMessage, anthropicFailure}, true
	case strings.HasSuffix(path, "/responses"):
		return wire{responsesEvents, responsesResponse, openAIFailure}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return wire{chatEvents, chatCompletion, openAIFailure}, true
	case strings.HasSuffix(strings.ToLower(path), "generatecontent"):
		events := func(r reply, model string) []string { return []string{"data: " + geminiResponse(r, model)} }
		return wire{events, geminiResponse, geminiFailure}, true
	}
	return wire{}, false
}

// named is an event that carries its type twice, as Anthropic's and the Responses API's do.
func named(kind, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}", kind, kind, fields)
}

func anthropicEnvelope(r reply, model, content, stop string, output int) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%s,`+
		`"usage":{"input_tokens":%d,"cache_creation_input_tokens":100,"cache_read_input_tokens":%d,"output_tokens":%d}}`,
		r.id, model, content, stop, InputTokens-100, CacheReadTokens, output)
}

func anthropicBlock(r reply) (block, stop string) {
	if r.tool == "" {
		return `{"type":"text","text":` + encode(r.text) + `}`, `"end_turn"`
	}
	return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":%s}`, r.id, r.tool, r.input), `"tool_use"`
}

func anthropicMessage(r reply, model string) string {
	block, stop := anthropicBlock(r)
	return anthropicEnvelope(r, model, block, stop, OutputTokens)
}

func anthropicEvents(r reply, model string) []string {
	empty, stop := anthropicBlock(reply{id: r.id, tool: r.tool, input: "{}"})
	delta := `{"type":"text_delta","text":` + encode(r.text) + `}`
	if r.tool != "" {
		delta = `{"type":"input_json_delta","partial_json":` + encode(r.input) + `}`
	}
	return []string{
		named("message_start", `,"message":`+anthropicEnvelope(r, model, "", "null", 1)),
		named("content_block_start", `,"index":0,"content_block":`+empty),
		named("content_block_delta", `,"index":0,"delta":`+delta),
		named("content_block_stop", `,"index":0`),
		named("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%s},"usage":{"output_tokens":%d}`, stop, OutputTokens)),
		named("message_stop", ""),
	}
}

// errorNames are Anthropic's, OpenAI's and Google's names for a status.
func errorNames(status int) [3]string {
	switch status {
	case http.StatusBadRequest:
		return [3]string{"invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"}
	case http.StatusUnauthorized:
		return [3]string{"authentication_error", "invalid_api_key", "UNAUTHENTICATED"}
	case http.StatusTooManyRequests:
		return [3]string{"rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED"}
	}
	return [3]string{"api_error", "server_error", "INTERNAL"}
}

func anthropicFailure(s Step) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, errorNames(s.status)[0], encode(s.text))
}

func openAIFailure(s Step) string {
	return fmt.Sprintf(`{"error":{"type":%[1]q,"code":%[1]q,"message":%s}}`, errorNames(s.status)[1], encode(s.text))
}

func geminiFailure(s Step) string {
	var details string
	if s.retryAfter > 0 {
		details = fmt.Sprintf(`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.0fs"}`, s.retryAfter.Seconds())
	}
	return fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%s,"details":[%s]}}`,
		s.status, errorNames(s.status)[2], encode(s.text), details)
}

func responsesItem(r reply) string {
	switch {
	case r.tool == "":
		return fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`,
			r.id, encode(r.text))
	case r.freeform:
		return fmt.Sprintf(`{"type":"custom_tool_call","call_id":"call_%s","name":%q,"input":%s}`, r.id, r.tool, encode(r.input))
	}
	return fmt.Sprintf(`{"type":"function_call","call_id":"call_%s","name":%q,"arguments":%s}`, r.id, r.tool, encode(r.input))
}

func responsesResponse(r reply, model string) string {
	return fmt.Sprintf(`{"id":"resp_%s","model":%q,"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}}`,
		r.id, model, responsesItem(r), promptTokens, CacheReadTokens, OutputTokens, reasoningTokens, promptTokens+OutputTokens)
}

// promptTokens is the input as every provider but Anthropic counts it.
const promptTokens = InputTokens + CacheReadTokens

func responsesEvents(r reply, model string) []string {
	return []string{
		named("response.created", `,"response":{"id":"resp_`+r.id+`"}`),
		named("response.output_item.done", `,"output_index":0,"item":`+responsesItem(r)),
		named("response.completed", `,"response":`+responsesResponse(r, model)),
	}
}

// chatReply puts the message under "message" or, when streamed, "delta".
func chatReply(r reply, model, field string) string {
	message, stop := `"content":`+encode(r.text), "stop"
	if r.tool != "" {
		stop = "tool_calls"
		message = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]`,
			r.id, r.tool, encode(r.input))
	}
	return fmt.Sprintf(`{"id":"chat_%s","model":%q,"choices":[{"index":0,%q:{"role":"assistant",%s},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,`+
		`"completion_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}}`,
		r.id, model, field, message, stop, promptTokens, CacheReadTokens, OutputTokens, reasoningTokens, promptTokens+OutputTokens)
}

func chatCompletion(r reply, model string) string { return chatReply(r, model, "message") }

func chatEvents(r reply, model string) []string {
	return []string{"data: " + chatReply(r, model, "delta"), "data: [DONE]"}
}

func geminiResponse(r reply, model string) string {
	part := `{"text":` + encode(r.text) + `}`
	if r.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, r.tool, r.input)
	}
	return fmt.Sprintf(`{"modelVersion":%q,"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,`+
		`"thoughtsTokenCount":%d,"totalTokenCount":%d}}`,
		model, part, promptTokens, CacheReadTokens, OutputTokens-reasoningTokens, reasoningTokens, promptTokens+OutputTokens)
}
