package provider

import (
	"net/url"
	"slices"
	"strings"
)

// MaskArguments hides the credentials in a command line: those in a URL, and
// the value of a flag, variable or header that is named as one.
func MaskArguments(words []string) []string {
	masked := slices.Clone(words)
	isFlag := func(word string) bool { return strings.HasPrefix(word, "-") }
	for i, word := range words {
		at := strings.IndexAny(word, "=:")
		switch {
		case strings.Contains(word, "://") && word[at] == ':':
			masked[i] = MaskAddress(maskUser(word))
		case i > 0 && isFlag(words[i-1]) && !strings.Contains(words[i-1], "=") && namesCredential(words[i-1]) && !isFlag(word):
			masked[i] = Mask(word)
		case at >= 0 && namesCredential(word[:at]) && !strings.Contains(word[:at], "/"):
			masked[i] = word[:at+1] + Mask(word[at+1:])
		case at >= 0 && word[at] == '=':
			name, value, _ := strings.Cut(word, "=")
			masked[i] = name + "=" + MaskArguments([]string{value})[0]
		}
	}
	return masked
}

// maskUser hides a URL's password, or a token that stands for its user.
func maskUser(address string) string {
	const leastToken = 16
	scheme, rest, _ := strings.Cut(address, "://")
	at := strings.LastIndexByte(rest, '@')
	switch u, err := url.Parse(address); {
	case at >= 0 && (err != nil || cutsPassword(u, rest[:at])):
		return scheme + "://…" + rest[at:]
	case err != nil || u.User == nil:
		return address
	case len(u.User.Username()) >= leastToken:
		u.User = url.User("xxxxx")
		return u.String()
	default:
		return u.Redacted()
	}
}

// cutsPassword reports whether a #, ? or / in a password seems to have ended u's
// host early. user is all before the last @. A port and then a path is no password.
func cutsPassword(u *url.URL, user string) bool {
	end := strings.IndexAny(user, "#?/")
	return end >= 0 && strings.Contains(user[:end], ":") && (u.User != nil || u.Port() == "" || user[end] != '/')
}
