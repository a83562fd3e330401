/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Atomics and locks. With one thread they need no atomic instructions, but they check how they are
 * used, and each is a point at which the simulator may switch tasks.
 */
#ifndef FLASHNET_PLATFORM_SYNC_H
#define FLASHNET_PLATFORM_SYNC_H

#include "platform_sched.h"

#define READ_ONCE(x)			(x)
#define WRITE_ONCE(x, value)		((void)((x) = (value)))
#define smp_load_acquire(p)		(*(p))
#define smp_store_release(p, value)	WRITE_ONCE(*(p), value)
#define smp_rmb()			((void)0)

#define xchg(p, value)	({ typeof(*(p)) old_ = *(p); *(p) = (value); old_; })
#define cmpxchg(p, expected, value) \
	({ typeof(*(p)) old_ = *(p); *(p) = old_ == (expected) ? (value) : old_; old_; })

#define PLATFORM_ATOMIC(name, type_t, type)						\
typedef struct {									\
	type counter;									\
} type_t;											\
static inline type name##_read(const type_t *v) { return v->counter; }		\
static inline void name##_set(type_t *v, type n) { v->counter = n; }			\
static inline type name##_inc_return(type_t *v) { return ++v->counter; }		\
static inline void name##_add(type n, type_t *v) { v->counter += n; }			\
static inline void name##_sub(type n, type_t *v) { v->counter -= n; }			\
static inline void name##_inc(type_t *v) { v->counter++; }				\
static inline void name##_dec(type_t *v) { v->counter--; }				\
static inline bool name##_dec_and_test(type_t *v) { return !--v->counter; }		\
static inline bool name##_sub_and_test(type n, type_t *v) { return !(v->counter -= n); }	\
static inline bool name##_try_cmpxchg(type_t *v, type *expected, type n)		\
{											\
	type wanted = *expected;							\
											\
	*expected = cmpxchg(&v->counter, wanted, n);					\
	return *expected == wanted;							\
}

PLATFORM_ATOMIC(atomic, atomic_t, int)
PLATFORM_ATOMIC(atomic64, atomic64_t, s64)

#define atomic_read_acquire	atomic_read
#define atomic_cmpxchg(v, o, n)	cmpxchg(&(v)->counter, o, n)
#define atomic_xchg(v, n)	xchg(&(v)->counter, n)

/* Every kind of lock has this member, for lockdep_assert_held(). */
struct lock_state {
	struct task_struct *owner;
	unsigned int readers;
};

#define lockdep_is_held(lock)	((lock)->state.owner == current || (lock)->state.readers)
#define lockdep_assert_held(lock)	platform_assert(lockdep_is_held(lock))
#define lockdep_assert_held_write(lock)	platform_assert((lock)->state.owner == current)

typedef struct {
	struct lock_state state;
} spinlock_t;

#define spin_lock_init(lock)	(*(lock) = (spinlock_t){})

static inline void spin_lock(spinlock_t *lock)
{
	platform_preempt();
	preempt_disable();
	platform_assert(!lock->state.owner);
	lock->state.owner = current;
}

static inline void spin_unlock(spinlock_t *lock)
{
	lockdep_assert_held(lock);
	lock->state.owner = NULL;
	preempt_enable();
}

#define spin_lock_irqsave(lock, flags)		((flags) = 0, spin_lock(lock))
#define spin_unlock_irqrestore(lock, flags)	((void)(flags), spin_unlock(lock))

/* A reader is never preempted, so it never has to retry. */
typedef struct {
	spinlock_t lock;
} seqlock_t;

#define seqlock_init(seq)		spin_lock_init(&(seq)->lock)
#define write_seqlock(seq)		spin_lock(&(seq)->lock)
#define write_sequnlock(seq)		spin_unlock(&(seq)->lock)
#define read_seqlock_excl		write_seqlock
#define read_sequnlock_excl		write_sequnlock
#define read_seqbegin(seq)		(platform_assert(platform_atomic_depth), 0U)
#define read_seqretry(seq, sequence)	((void)(seq), (sequence) != 0)

typedef struct {
	unsigned int sequence;
} seqcount_t;

#define seqcount_init(count)			((void)((count)->sequence = 0))
#define raw_write_seqcount_begin(count)		((void)(count)->sequence++)
#define raw_write_seqcount_end			raw_write_seqcount_begin
#define raw_read_seqcount_begin(count)		((count)->sequence)
#define read_seqcount_retry(count, start)	((start) % 2 || (count)->sequence != (start))

struct rw_semaphore {
	struct lock_state state;
	unsigned int waiting_writers;	/* they hold back new readers, as in the kernel */
	wait_queue_head_t released;
	struct lock_waiter *last_waiter;	/* without chaos, writers get it in order */
};

#define init_rwsem(lock)	(*(lock) = (struct rw_semaphore){})

bool down_read_trylock(struct rw_semaphore *lock);
bool down_write_trylock(struct rw_semaphore *lock);
void down_read(struct rw_semaphore *lock);
void down_write(struct rw_semaphore *lock);
void up_read(struct rw_semaphore *lock);
void up_write(struct rw_semaphore *lock);

#define mutex			rw_semaphore
#define mutex_init		init_rwsem
#define mutex_lock		down_write
#define mutex_trylock		down_write_trylock
#define mutex_unlock		up_write
#define mutex_destroy(lock)	platform_assert(!(lock)->state.owner)

struct completion {
	unsigned int done;
	wait_queue_head_t waiters;
};

#define DECLARE_COMPLETION_ONSTACK(name)	struct completion name = {}
#define init_completion(event)			(*(event) = (struct completion){})
#define wait_for_completion_io			wait_for_completion

void complete(struct completion *event);
void wait_for_completion(struct completion *event);

/* A reader is never preempted, so a grace period is over once the running task gives way. */
struct rcu_head {
	struct rcu_head *next;
	void (*func)(struct rcu_head *head);
};

#define rcu_read_lock()				(platform_preempt(), preempt_disable())
#define rcu_read_unlock()			preempt_enable()
#define synchronize_rcu()			platform_sleep(NSEC_PER_MSEC)

#define rcu_access_pointer(p)			(p)
#define rcu_dereference(p)			(platform_assert(platform_atomic_depth), (p))
#define rcu_dereference_protected(p, held)	(platform_assert(held), (p))
#define rcu_assign_pointer			WRITE_ONCE
#define rcu_replace_pointer(p, value, held)	(platform_assert(held), xchg(&(p), value))

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head));
void rcu_barrier(void);

struct srcu_struct {
	unsigned int readers[2];
	int index;
};

#define init_srcu_struct(srcu)		(*(srcu) = (struct srcu_struct){}, 0)
#define cleanup_srcu_struct(srcu)	platform_assert(!(srcu)->readers[0] && !(srcu)->readers[1])
#define srcu_read_lock(srcu)		((srcu)->readers[(srcu)->index]++, (srcu)->index)
#define srcu_read_unlock(srcu, index)	((void)(srcu)->readers[index]--)
#define srcu_down_read			srcu_read_lock
#define srcu_up_read			srcu_read_unlock

void synchronize_srcu(struct srcu_struct *srcu);

struct percpu_ref {
	unsigned long count;
	bool dead;
	void (*release)(struct percpu_ref *ref);
};

#define percpu_ref_init(ref, fn, flags, gfp)	(*(ref) = (struct percpu_ref){ 1, false, fn }, 0)
#define percpu_ref_exit(ref)			platform_assert(!(ref)->count)
#define percpu_ref_tryget_live_rcu(ref)		(!(ref)->dead && ++(ref)->count)
#define percpu_ref_tryget_live(ref)		percpu_ref_tryget_live_rcu(ref)
#define percpu_ref_get(ref)			((void)(ref)->count++)
#define percpu_ref_kill(ref)			((ref)->dead = true, percpu_ref_put(ref))

static inline void percpu_ref_put(struct percpu_ref *ref)
{
	if (!--ref->count)
		ref->release(ref);
}

#endif /* FLASHNET_PLATFORM_SYNC_H */
