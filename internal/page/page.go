// Package page holds what dualring's HTML pages share: a style sheet and SVG plots.
// A page is one file, with no script and no outside resource, and follows the reader's light or dark theme.
package page

import (
	"embed"
	"html/template"
)

//go:embed page.css page.html
var files embed.FS

// Parse returns a page's template, which may call these:
//
//	{{template "head" TITLE}}     everything up to <body>
//	{{template "intervals" .}}    a plot of Intervals
//	{{template "lines" .}}        a plot of Lines
func Parse(text string, funcs template.FuncMap) *template.Template {
	style, _ := files.ReadFile("page.css") // It is embedded.
	t := template.New("page").Funcs(funcs).Funcs(template.FuncMap{"style": func() template.CSS { return template.CSS(style) }})
	return template.Must(template.Must(t.ParseFS(files, "page.html")).Parse(text))
}
