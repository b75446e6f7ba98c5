package plugin

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = "20s"

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}

func (a *app) completeKubeFlags(root *cobra.Command) {
	completeFlag(root, "namespace", a.completeNames(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}))
	completeFlag(root, "context", a.completeContexts)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.kube.ToRawKubeConfigLoader().RawConfig()
	return withPrefix(slices.Collect(maps.Keys(config.Contexts)), prefix)
}

// completeNames offers the objects of a kind. A shell has no place for an error, so a failure offers none.
func (a *app) completeNames(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		*a.kube.Timeout = completionTimeout
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		if session, err := a.connect(); err == nil {
			_ = session.Client.List(command.Context(), &list, client.InNamespace(session.Namespace))
		}
		var names []string
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
		return withPrefix(names, prefix)
	}
}

func withPrefix(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
