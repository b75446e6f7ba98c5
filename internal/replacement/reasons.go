package replacement

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// inputs are what a new Machine would be made from today, where the set asks to follow that.
type inputs struct {
	userData *secrets.Digest
	image    *cloud.CustomImage
	// unread is set if one of them could not be read.
	unread bool
}

func (v *View) readInputs(ctx context.Context) (in inputs) {
	if v.Settings.OnUserData {
		in.userData = v.UserData(ctx)
		in.unread = in.userData == nil
	}
	if v.Settings.OnImage {
		var err error
		in.image, err = v.newestImage(ctx)
		in.unread = in.unread || err != nil
	}
	return in
}

// UserData returns the digest of the Secrets that the template names, or nil if they cannot be read.
func (v *View) UserData(ctx context.Context) *secrets.Digest {
	template, store := machines.FromTemplate(v.Set), v.surveyor.options.Secrets
	if store == nil {
		return nil
	}
	input, err := store.UserDataInput(ctx, template, machines.Spec(template).Spec)
	if err != nil {
		return nil
	}
	return new(secrets.DigestOf(input))
}

// newestImage returns the custom image that the template's slug stands for, or nil if it names none.
func (v *View) newestImage(ctx context.Context) (*cloud.CustomImage, error) {
	template := machines.FromTemplate(v.Set)
	entry, err := v.surveyor.options.Projects.ForMachine(ctx, template)
	name := machines.Spec(template).Spec.Image
	if err != nil || !bootimage.BySlug(name) {
		return nil, err
	}
	return bootimage.Lookup(ctx, entry.Project, name)
}

func (v *View) findReasons(m *Member, in inputs) {
	add := func(format string, args ...any) { m.Reasons = append(m.Reasons, fmt.Sprintf(format, args...)) }
	differences := m.Drift.Outdated()
	if m.Differs = len(differences) > 0; m.Differs {
		add("it differs in %s", differences)
	}
	// Creation times are whole seconds. The restart waits for its second to end, so that it spares all it makes.
	created, restart := m.Machine.CreationTimestamp.Time, v.Settings.Restart
	if !restart.IsZero() && !created.After(restart) && v.Now.Sub(restart) >= time.Second {
		add("a restart was asked for at %s", restart.UTC().Format(time.RFC3339))
	}
	if limit := v.Settings.MaxAge; limit > 0 && v.Now.Sub(created) > limit {
		add("it is older than %s", duration.HumanDuration(limit))
	}
	if own := machines.Status(m.Machine).UserDataDigest; own != "" && in.userData != nil &&
		own != in.userData.For(m.Machine.UID) {
		add("its user data has changed")
	}
	if in.image != nil && m.Server != nil && !m.Server.CreatedAt.IsZero() &&
		m.Server.CreatedAt.Before(in.image.CreatedAt) {
		add("image %s is newer than its server", in.image.UUID)
	}
	if in.unread {
		m.Complete, m.Current = false, false
	}
}
