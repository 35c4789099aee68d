package embedetcd

import (
	"net"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func TestCrashIsAnErrorAndClosesThePort(t *testing.T) {
	t.Parallel()
	for _, level := range []zapcore.Level{zapcore.PanicLevel, zapcore.FatalLevel} {
		s := start(t, Config{Host: loopback, Ephemeral: true, Dir: t.TempDir()})
		<-connect(t, s).Watch(patient(t), "k", clientv3.WithCreatedNotify())
		go func() {
			s.etcd.Backend().BatchTx().LockOutsideApply() // as a failed commit holds it
			s.etcd.Logger().Log(level, "failed to commit tx", zap.Error(syscall.ENOSPC))
		}()
		wantError(t, <-s.Err(), "free some space")
		s.Close()
		if conn, err := net.Dial("tcp", endpoint(s)); err == nil {
			conn.Close()
			t.Errorf("the port is open after a crash at the level %v", level)
		}
	}
}
