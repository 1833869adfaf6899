package checkpoint

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/fault"
)

func TestCallThatHangsIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := Retry(t.Context(), slog.New(slog.DiscardHandler), func() error {
			tries++
			time.Sleep(2 * time.Minute)
			return errors.New("no answer")
		})
		if tries != 3 || !fault.IsPermanent(err) {
			t.Errorf("%d tries, and then %v", tries, err)
		}
	})
}
