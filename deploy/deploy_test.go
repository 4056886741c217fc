package deploy_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dualring/dualring/config"
)

// The manifests are decoded with Kubernetes' own types, which refuse any field that they lack.
func TestManifests(t *testing.T) {
	text, err := os.ReadFile("kubernetes.yaml")
	require.NoError(t, err)
	documents := bytes.Split(text, []byte("\n---\n"))
	require.Len(t, documents, 2)
	var settings core.ConfigMap
	var workers apps.Deployment
	require.NoError(t, yaml.UnmarshalStrict(documents[0], &settings))
	require.NoError(t, yaml.UnmarshalStrict(documents[1], &workers))
	require.Equal(t, workers.Spec.Selector.MatchLabels, workers.Spec.Template.Labels)

	t.Setenv("HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(settings.Data["config.yaml"]), 0o600))
	loaded, err := config.Load(config.Layers{Explicit: path})
	require.NoError(t, err)
	require.True(t, loaded.Fleet.Allows("https://git.example.com/team/app.git"))
	for _, url := range []string{"https://git.example.com/other/app", "https://git.example.com/team/a/b", "https://git.example.com/team/%2e%2e"} {
		require.False(t, loaded.Fleet.Allows(url), url)
	}
}
