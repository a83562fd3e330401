// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* HMAC-SHA256, as in RFC 2104 and FIPS 180-4. It only proves a secret, so it need not be fast. */
#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "openssl/hmac.h"

#define BLOCK		64
#define DIGEST		32
#define ROUNDS		64
#define INNER_PAD	0x36
#define OUTER_PAD	0x5c

struct sha256 {
	uint32_t state[8];
	uint64_t length;
	unsigned char block[BLOCK];
};

/* The first 32 bits after the point of the first primes' square roots, and of their cube roots. */
static const uint32_t initial_state[8] = {
	0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
	0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static const uint32_t round_constants[ROUNDS] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

static uint32_t rotate(uint32_t word, unsigned int bits)
{
	return word >> bits | word << (32 - bits);
}

static void make_schedule(uint32_t words[ROUNDS], const unsigned char *block)
{
	memcpy(words, block, BLOCK);
	for (int i = 0; i < 16; i++)
		words[i] = be32toh(words[i]);
	for (int i = 16; i < ROUNDS; i++) {
		uint32_t far = words[i - 15], near = words[i - 2];

		words[i] = words[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
			   words[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
	}
}

static void compress(struct sha256 *hash)
{
	uint32_t words[ROUNDS], v[8];	/* the standard's a to h */

	make_schedule(words, hash->block);
	memcpy(v, hash->state, sizeof(v));
	for (int i = 0; i < ROUNDS; i++) {
		uint32_t choice = (v[4] & v[5]) ^ (~v[4] & v[6]);
		uint32_t majority = (v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]);
		uint32_t mixed = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) +
				 choice + round_constants[i] + words[i];

		memmove(v + 1, v, 7 * sizeof(*v));
		v[4] += mixed;
		v[0] = mixed + (rotate(v[1], 2) ^ rotate(v[1], 13) ^ rotate(v[1], 22)) + majority;
	}
	for (int i = 0; i < 8; i++)
		hash->state[i] += v[i];
	explicit_bzero(words, sizeof(words));
	explicit_bzero(v, sizeof(v));
}

static void add(struct sha256 *hash, const void *data, size_t length)
{
	for (const unsigned char *byte = data; length; length--) {
		hash->block[hash->length++ % BLOCK] = *byte++;
		if (hash->length % BLOCK == 0)
			compress(hash);
	}
}

/* The SHA-256 of two buffers in a row. */
static void digest(const void *head, size_t head_length, const void *tail, size_t tail_length,
		   unsigned char *result)
{
	uint64_t bits = htobe64(8 * ((uint64_t)head_length + tail_length));
	struct sha256 hash = {};

	memcpy(hash.state, initial_state, sizeof(hash.state));
	add(&hash, head, head_length);
	add(&hash, tail, tail_length);
	add(&hash, "\x80", 1);
	while (hash.length % BLOCK != BLOCK - sizeof(bits))
		add(&hash, "", 1);
	add(&hash, &bits, sizeof(bits));
	for (int i = 0; i < 8; i++)
		hash.state[i] = htobe32(hash.state[i]);
	memcpy(result, hash.state, DIGEST);
	explicit_bzero(&hash, sizeof(hash));
}

unsigned char *standalone_hmac_sha256(const void *key, size_t key_length, const void *data,
				      size_t length, unsigned char *result)
{
	unsigned char padded[BLOCK] = {}, inner[DIGEST];

	if (key_length > BLOCK)
		digest(key, key_length, NULL, 0, padded);
	else
		memcpy(padded, key, key_length);
	for (int i = 0; i < BLOCK; i++)
		padded[i] ^= INNER_PAD;
	digest(padded, BLOCK, data, length, inner);
	for (int i = 0; i < BLOCK; i++)
		padded[i] ^= INNER_PAD ^ OUTER_PAD;
	digest(padded, BLOCK, inner, DIGEST, result);
	explicit_bzero(padded, sizeof(padded));
	return result;
}
