package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

var anthropicKind = &kind{
	name: "anthropic", family: "anthropic", model: "claude-sonnet-5-5",
	keyEnv: "ANTHROPIC_API_KEY", baseURLEnv: "ANTHROPIC_BASE_URL", converse: newAnthropicConversation,
}

const anthropicMaxReply = 32000

type anthropicConversation struct {
	service anthropic.MessageService
	params  anthropic.MessageNewParams
}

func newAnthropicConversation(e endpoint) conversation {
	// A whole client would take credentials from our environment. The loop does the retrying.
	options := []option.RequestOption{
		option.WithBaseURL(cmp.Or(e.baseURL, "https://api.anthropic.com/")), option.WithHTTPClient(e.client), option.WithMaxRetries(0),
	}
	if e.key != "" {
		options = append(options, option.WithAPIKey(e.key))
	}
	c := &anthropicConversation{service: anthropic.NewMessageService(options...), params: anthropic.MessageNewParams{
		Model: e.model, MaxTokens: anthropicMaxReply,
		System:   []anthropic.TextBlockParam{{Text: e.instructions}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(e.prompt))},
		// Each round repeats the ones before it.
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}}
	for _, tool := range fileTools {
		c.params.Tools = append(c.params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.name, Description: anthropic.String(tool.description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: tool.properties, Required: tool.required},
		}})
	}
	return c
}

func (c *anthropicConversation) next(ctx context.Context, results []Event) (reply, error) {
	var blocks []anthropic.ContentBlockParamUnion
	for _, result := range results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.ID, result.Text, result.Failed))
	}
	if len(blocks) > 0 {
		c.params.Messages = append(c.params.Messages, anthropic.NewUserMessage(blocks...))
	}
	stream := c.service.NewStreaming(ctx, c.params)
	defer stream.Close()
	var (
		message anthropic.Message
		err     error
	)
	for err == nil && stream.Next() {
		err = message.Accumulate(stream.Current())
	}
	used := message.Usage
	r := reply{
		model: message.Model, cutOff: message.StopReason == anthropic.StopReasonMaxTokens,
		usage: claudeUsage{used.InputTokens, used.OutputTokens, used.CacheReadInputTokens, used.CacheCreationInputTokens}.usage(),
	}
	if err = cmp.Or(err, stream.Err()); err != nil || message.StopReason == "" {
		return r, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	for _, block := range message.Content {
		r.text += block.Text
		if block.Type == "tool_use" {
			r.calls = append(r.calls, apiToolCall{block.ID, block.Name, block.Input})
		}
	}
	c.params.Messages = append(c.params.Messages, message.ToParam())
	return r, nil
}

func (*anthropicConversation) explain(err error) (providerError, *http.Response) {
	failure, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		return providerError{}, nil
	}
	body, _ := decode[struct {
		Error struct{ Type, Message string }
	}]([]byte(failure.RawJSON()))
	return providerError{message: body.Error.Message, code: body.Error.Type}, failure.Response
}
