package enginetest

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// cancelAfter lets a call get to where it blocks. The checks hold even if it has not.
const cancelAfter = 200 * time.Millisecond

func checkEarlyClose(ctx context.Context, s *subject) error {
	for _, sql := range []string{s.Count(manyRows), s.Stalled} {
		result, err := s.execute(ctx, sql)
		if err != nil {
			return err
		}
		closeTwice := func() error { return errors.Join(result.Close(ctx), result.Close(ctx)) }
		if err := promptly("Close", closeTwice); err != nil {
			return err
		}
	}
	return s.stillWorks(ctx)
}

func checkCancelNext(ctx context.Context, s *subject) error {
	result, err := s.execute(ctx, s.Stalled)
	if err != nil {
		return err
	}
	err = promptly("a cancelled Next", func() error {
		short, cancel := context.WithTimeout(ctx, cancelAfter)
		defer cancel()
		batches, err := s.drain(short, result)
		release(batches)
		if !isEngineFailure(err) || short.Err() == nil {
			return didNotBlock("Next", err)
		}
		return result.Close(ctx)
	})
	if err != nil {
		return err
	}
	return s.stillWorks(ctx)
}

func checkCancelExecute(ctx context.Context, s *subject) error {
	if s.Slow == "" {
		return errNotOffered
	}
	err := promptly("a cancelled Execute", func() error {
		short, cancel := context.WithTimeout(ctx, cancelAfter)
		defer cancel()
		_, err := s.execute(short, s.Slow)
		if err == nil || short.Err() == nil {
			return didNotBlock("Execute", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.stillWorks(ctx)
}

func didNotBlock(method string, err error) error {
	return fmt.Errorf("%s must block until it is cancelled and then fail, but gave the error %q",
		method, fmt.Sprint(err))
}
