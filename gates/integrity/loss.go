package integrity

import (
	"regexp"
	"strings"
)

// These read an atom of any language, so they go by what test code usually looks like. What they miss, the reviewer is shown.
var (
	literal = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|\b\d[\w.]*`)
	asserts = regexp.MustCompile(`(?i)^(assert|refute)\w* |\b\w*(assert|expect|equal|verify|check|raises|throws|rejects|refute|must_|wont_)\w*[!.]?\(|` +
		`\b(assert|require|is|c)\.\w+\(|\.should\b|\bt\.(is|true|false|truthy|falsy|ok|not|same|like|match|regex|snapshot|\w*equal)\w*\(|` +
		`\.(error|fatal|fail)\w*\([^)]|\.fail(now)?\(|^(ok|is|test\w*|fail\w*|panic!?)\([^,]*\)$|\bexit 1\b|\w\(t, `)
	// reports matches the calls whose text is only read by people.
	reports = regexp.MustCompile(`\.(Error|Fatal|Log|Skip)f?\(|\b(require|import)\(|^(print|console\.\w+|e?println!)\(_\)$`)
	// caption matches a case's title, and message what may be one at the end of an assertion.
	caption   = regexp.MustCompile(`(?i)^["']?(name|title|desc|description|label)["']? ?[:=] ?["']`)
	message   = regexp.MustCompile(`, ?("[^"]* [^"]*"|'[^']* [^']*')\)?$`)
	comment   = regexp.MustCompile(`^(# |//|/\*|\* |-- )`)
	condition = regexp.MustCompile(`^(else )?(if|elif|unless|except|catch|rescue)\b`)
	equality  = regexp.MustCompile(`[!=]=`)
	ordering  = regexp.MustCompile(` [<>]=? `)
	loop      = regexp.MustCompile(`^for\b|parametrize|\.(forEach|each)\b`)
	// entry matches one value of a table, once its literals have become underscores.
	entry   = regexp.MustCompile(`^([\w.]+ ?: ?)?[-&]? ?[\w.]+(, ?-? ?[\w.]+)*,?$`)
	keyword = regexp.MustCompile(`^(return|else|pass|break|continue|try|finally|do|end|fi|done|default|fallthrough)$`)
)

// value is a literal, or a name that is an entry of a table.
type value struct {
	text, atom string
	// exact values must be kept. The others must only be as many, of names and of literals.
	exact, isName bool
}

// content is what some atoms check, and with which data.
type content struct {
	// equalities and orderings are those of the assertions and conditions that compare in these ways.
	assertions, conditions, equalities, orderings []string
	// asked are the assertions that are conditions too, which a plain condition can replace.
	asked  []string
	values []value
	loops  bool
}

// contentOf leaves out the literal that is a test's title.
func contentOf(atoms []string, title string) (c content) {
	for _, atom := range atoms {
		if comment.MatchString(atom) {
			continue
		}
		shape := literal.ReplaceAllString(atom, "_")
		isAssertion, isEntry := asserts.MatchString(shape), entry.MatchString(shape) && !keyword.MatchString(shape)
		isCheck := isAssertion || condition.MatchString(shape)
		for list, belongs := range map[*[]string]bool{
			&c.assertions: isAssertion, &c.conditions: isCheck && !isAssertion, &c.asked: isAssertion && condition.MatchString(shape),
			&c.equalities: isCheck && equality.MatchString(shape), &c.orderings: isCheck && ordering.MatchString(shape),
		} {
			if belongs {
				*list = append(*list, atom)
			}
		}
		c.loops = c.loops || loop.MatchString(shape)
		literals := literal.FindAllString(atom, -1)
		if isEntry && literals == nil {
			c.values = append(c.values, value{text: atom, atom: atom, isName: true})
		}
		for i, text := range literals {
			isWording := i == 0 && caption.MatchString(atom) || i > 0 && i == len(literals)-1 && isAssertion && message.MatchString(atom)
			text = strings.Trim(text, "\"'`")
			isProse := len(strings.Fields(text)) > 2
			// A test for emptiness, or the start of a loop, can be written without its literal.
			isTrivial := (text == "" || text == "0" || text == "1") && !isEntry
			if !isTrivial && !reports.MatchString(shape) && (!isProse || !isAssertion) && (title == "" || !strings.HasSuffix(title, text) || isEntry) {
				c.values = append(c.values, value{text: text, atom: atom, exact: !isProse && !isWording && (isEntry || isCheck)})
			}
		}
	}
	return c
}

// loss names an assertion or a case that the lost atoms have and the gained ones do not make up for, or returns "".
func loss(lost, gained content) string {
	// Several assertions may have become one in a loop, which their data then shows.
	if len(lost.assertions) > len(gained.assertions)+min(len(lost.asked), len(gained.conditions)) && (len(gained.assertions)+len(gained.conditions) == 0 || !gained.loops) {
		return "the assertion `" + lost.assertions[len(gained.assertions)] + "`"
	}
	if len(gained.equalities) < len(lost.equalities) && len(gained.orderings) > len(lost.orderings) {
		return "the comparison `" + lost.equalities[0] + "`"
	}
	// In some languages each new assertion brings a condition. Any more of those could switch old ones off.
	if len(gained.conditions)-len(lost.conditions) > max(len(gained.assertions)-len(lost.assertions), 0) && !gained.loops && len(lost.assertions) == 0 {
		return "the cases that `" + gained.conditions[0] + "` leaves out"
	}
	has := func(values []value) map[string]bool {
		set := map[string]bool{}
		for _, v := range values {
			set[v.text] = true
		}
		return set
	}
	old, now := has(lost.values), has(gained.values)
	spare := map[bool]int{}
	for _, v := range gained.values {
		if !old[v.text] {
			spare[v.isName]++
		}
	}
	for _, v := range lost.values {
		if now[v.text] {
			continue
		}
		if spare[v.isName]--; v.exact || spare[v.isName] < 0 {
			return "the case with `" + v.atom + "`"
		}
	}
	return ""
}

// without is the atoms that others do not account for, one for one, however deeply either are nested.
func without(atoms, others []string) (rest []string) {
	count := map[string]int{}
	for _, atom := range others {
		count[strings.TrimSpace(atom)]++
	}
	for _, atom := range atoms {
		atom = strings.TrimSpace(atom)
		if count[atom]--; count[atom] < 0 {
			rest = append(rest, atom)
		}
	}
	return rest
}

// hasGrown reports whether text data still has all of its lines, in order.
func hasGrown(old, now string) bool {
	lines := func(text string) (all []string) {
		for line := range strings.Lines(text) {
			if line = strings.TrimRight(line, ", \t\r\n"); line != "" {
				all = append(all, line)
			}
		}
		return all
	}
	frozen := lines(old)
	return !strings.ContainsRune(old+now, 0) && matched(frozen, lines(now)) == len(frozen)
}
