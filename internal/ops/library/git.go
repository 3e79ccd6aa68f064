package library

import (
	"context"
	"os"

	"magpie/internal/library"
	"magpie/internal/provider"
	"magpie/internal/settings"
)

// fetchSkill returns the folder of a skill that is given as a folder or as a
// git repository. The caller calls done once it has copied the skill.
func (s *Service) fetchSkill(ctx context.Context, source string) (folder string, done func(), err error) {
	repo, isRepo := library.ParseRepository(source)
	if !isRepo {
		return source, func() {}, nil
	}
	values, err := settings.Load(s.node.Dir)
	if err != nil {
		return "", nil, err
	}
	scratch, err := os.MkdirTemp("", "magpie-skill-")
	if err != nil {
		return "", nil, err
	}
	done = func() { _ = os.RemoveAll(scratch) } // the system clears what stays
	if folder, err = repo.Fetch(ctx, scratch, provider.ProxyEnv(settings.Proxy.Of(values))); err != nil {
		done()
		return "", nil, err
	}
	return folder, done, nil
}
