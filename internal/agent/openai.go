package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
)

var openAIKind = &kind{
	name: "openai", family: "openai", model: "gpt-5.5",
	keyEnv: "OPENAI_API_KEY", baseURLEnv: "OPENAI_BASE_URL", converse: newOpenAIConversation,
}

// openAIConversation uses chat completions, which is what other providers imitate.
type openAIConversation struct {
	service openai.ChatCompletionService
	params  openai.ChatCompletionNewParams
}

func newOpenAIConversation(e endpoint) conversation {
	options := []option.RequestOption{
		option.WithBaseURL(cmp.Or(e.baseURL, "https://api.openai.com/v1/")), option.WithHTTPClient(e.client), option.WithMaxRetries(0),
	}
	if e.key != "" {
		options = append(options, option.WithAPIKey(e.key))
	}
	c := &openAIConversation{service: openai.NewChatCompletionService(options...), params: openai.ChatCompletionNewParams{
		Model:    e.model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(e.instructions), openai.UserMessage(e.prompt)},
	}}
	for _, tool := range fileTools {
		c.params.Tools = append(c.params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.name, Description: openai.String(tool.description),
			Parameters: openai.FunctionParameters{"type": "object", "properties": tool.properties, "required": tool.required},
		}))
	}
	return c
}

func (c *openAIConversation) next(ctx context.Context, results []Event) (reply, error) {
	for _, result := range results {
		c.params.Messages = append(c.params.Messages, openai.ToolMessage(result.Text, result.ID))
	}
	completion, err := c.service.New(ctx, c.params)
	if err != nil {
		return reply{}, err
	}
	used := completion.Usage
	// OpenRouter adds what it charged.
	extra, _ := decode[struct{ Cost *float64 }]([]byte(used.RawJSON()))
	r := reply{
		model: completion.Model, cost: extra.Cost,
		usage: withoutCached(used.PromptTokens, used.PromptTokensDetails.CachedTokens, used.CompletionTokens),
	}
	if len(completion.Choices) == 0 {
		return r, fmt.Errorf("the reply has no message: %s", completion.RawJSON())
	}
	choice := completion.Choices[0]
	r.text, r.cutOff = choice.Message.Content, choice.FinishReason == "length"
	for _, call := range choice.Message.ToolCalls {
		r.calls = append(r.calls, apiToolCall{call.ID, call.Function.Name, []byte(call.Function.Arguments)})
	}
	// The message goes back as it came, because some providers demand their own fields, such as the reasoning.
	verbatim := param.Override[openai.ChatCompletionAssistantMessageParam](json.RawMessage(choice.Message.RawJSON()))
	c.params.Messages = append(c.params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &verbatim})
	return r, nil
}

func (*openAIConversation) explain(err error) (providerError, *http.Response) {
	failure, ok := errors.AsType[*openai.Error](err)
	if !ok {
		return providerError{}, nil
	}
	return providerError{message: failure.Message, code: failure.Code}, failure.Response
}
