package app

import (
	"context"

	"magpie/internal/ops/imports"
	"magpie/internal/ops/transfer"
	"magpie/internal/problem"
)

func (a *App) importAreas() imports.Areas {
	return imports.Areas{FetchLists: a.Providers.FetchFirstLists, SyncLibrary: a.Library.Sync}
}

func (a *App) transferAreas() transfer.Areas {
	return transfer.Areas{
		DisconnectAgents: func(ctx context.Context) error {
			_, err := a.Agents.DisconnectAll(ctx)
			return err
		},
		ConnectAgent: a.connectIfInstalled,
		InstallPlugin: func(ctx context.Context, spec string) error {
			_, err := a.Plugins.Switch(ctx, spec, true, nil)
			return err
		},
		SyncLibrary: a.Library.Sync,
	}
}

func (a *App) connectIfInstalled(ctx context.Context, id string) error {
	found, err := a.Agents.Get(ctx, id)
	if err != nil {
		return err
	}
	if !found.Installed {
		return problem.New("transfer.notInstalled", "it is not installed here, so it was not connected; once it is, `magpie %s on` connects it as it was", id)
	}
	_, err = a.Agents.Connect(ctx, id)
	return err
}
