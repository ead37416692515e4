package oauth_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/stagger/stagger/refresh/oauth"
)

func ExampleNewSource() {
	server := newProvider() // issues tokens, and echoes the one it is shown
	defer server.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	config := &clientcredentials.Config{
		ClientID: "app", ClientSecret: "secret", TokenURL: server.URL + "/token",
		AuthStyle: oauth2.AuthStyleInHeader, // left unset, x/oauth2 tries both styles at each failure
	}
	client := &http.Client{Transport: &oauth2.Transport{Source: oauth.NewSource(ctx, config.Token)}}

	resp, err := client.Get(server.URL)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer resp.Body.Close()
	_, _ = io.Copy(os.Stdout, resp.Body)
	// Output: Bearer t1
}
