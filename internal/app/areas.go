package app

import (
	"context"

	"magpie/internal/ops/imports"
	"magpie/internal/ops/transfer"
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
		ConnectAgent: func(ctx context.Context, id string) error {
			_, err := a.Agents.Connect(ctx, id)
			return err
		},
		InstallPlugin: func(ctx context.Context, spec string) error {
			_, err := a.Plugins.Switch(ctx, spec, true, nil)
			return err
		},
		SyncLibrary: a.Library.Sync,
	}
}
