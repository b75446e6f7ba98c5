package cloudsim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestCloseFreesThePortEvenRightAfterTheStart(t *testing.T) {
	cloud := cloudsim.Start(cloudsim.Options{})
	address := strings.TrimPrefix(cloud.URL(), "http://")
	for range 20 {
		cloud.Close()
		var err error
		cloud, err = cloudsim.Listen(address, cloudsim.Options{})
		require.NoError(t, err)
	}
	cloud.Close()
}
