package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// picture is one dashboard at one moment, as viewer/draw.js takes it.
type picture struct {
	File       string `json:"file"`
	Dashboard  string `json:"dashboard"`
	Prometheus string `json:"prometheus"`
	// Query has the time range and the variables, as in a Perses URL.
	Query string `json:"query"`
	// Unfold opens every row, and makes the picture as tall as that takes. Otherwise it is one screen.
	Unfold bool `json:"unfold"`
	// Shows and Lacks are texts that must, and must not, be on the page.
	Shows []string `json:"shows"`
	Lacks []string `json:"lacks"`
}

func (f *fleet) pictures(at moments) []picture {
	heron, egret, store := f.sites[0].prometheus.URL, f.sites[1].prometheus.URL, f.store.URL
	of := func(file, dashboard, prometheus string, end time.Time, shows ...string) picture {
		return picture{
			File: file + ".png", Dashboard: "config/monitoring/components/perses/" + dashboard + ".json",
			Prometheus: prometheus, Shows: shows,
			Query: fmt.Sprintf("start=%d&end=%d&var-machineset=worker", at.start.UnixMilli(), end.UnixMilli()),
		}
	}
	const alert, noData = "CloudscaleQuotaExceeded", "No data"
	return []picture{
		of("overview-healthy", "dashboard", heron, at.healthy, "All well").without(noData),
		of("overview-fault", "dashboard", heron, at.fault, "Warning", alert).without("All well", noData),
		of("overview-dead", "dashboard", heron, at.dead, noData).without("All well", "Working", "None"),
		of("overview-prices", "dashboard", heron, at.fault, "CHF").unfolded(),
		of("overview-no-prices", "dashboard", egret, at.healthy, "All well").without("CHF").unfolded(),
		of("machineset-healthy", "machineset", heron, at.healthy, "Passed").without(noData),
		of("machineset-fault", "machineset", heron, at.fault, alert, "quota").unfolded(),
		of("fleet-healthy", "fleet", store, at.healthy, "stork").without(noData),
		of("fleet-fault", "fleet", store, at.fault, alert, "stork").unfolded(),
		of("details", "details", heron, at.fault, "quota").unfolded(),
	}
}

func (p picture) without(texts ...string) picture {
	p.Lacks = texts
	return p
}

func (p picture) unfolded() picture {
	p.Unfold = true
	return p
}

func draw(ctx context.Context, viewer, out string, pictures []picture) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for i := range pictures {
		pictures[i].File = filepath.Join(out, pictures[i].File)
	}
	text, err := json.Marshal(pictures)
	if err != nil {
		return err
	}
	list := filepath.Join(out, "pictures.json")
	if err := os.WriteFile(list, text, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "node", filepath.Join(viewer, "draw.js"), list)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("drawing: %w", err)
	}
	return nil
}
