// A radio receiver's chain: mix down, filter, detect, then smooth.
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int kTaps = 128;

// wattlens: input=4*1024*1024
std::vector<float> demodulate(const std::vector<float> &input, const std::vector<float> &taps, float carrier)
{
    const int n = input.size();
    std::vector<float> re(n), im(n), envelope(n);

    // These two loops share their arrays, so they are priced as one region.
    for (int i = 0; i < n; i++) {
        re[i] = input[i] * std::cos(carrier * i);
        im[i] = input[i] * std::sin(carrier * i);
    }
    for (int i = kTaps; i < n; i++) {
        float x = 0, y = 0;
        for (int k = 0; k < kTaps; k++) {
            x += taps[k] * re[i - k];
            y += taps[k] * im[i - k];
        }
        envelope[i] = std::sqrt(x * x + y * y);
    }
    return envelope;
}

// A recursive filter: each output needs the one before.
void smooth(std::vector<float> &signal, float keep)
{
    float state = 0;
    for (float &sample : signal) {
        state = keep * state + (1 - keep) * sample;
        sample = state;
    }
}

float energy(const std::vector<float> &signal)
{
    float total = 0;
    for (float sample : signal)
        total += sample * sample;
    return total;
}

int main()
{
    const std::vector<float> input(4 * 1024 * 1024, 1.0f), taps(kTaps, 1.0f / kTaps);
    std::vector<float> envelope = demodulate(input, taps, 0.01f);
    smooth(envelope, 0.9f);
    std::printf("energy: %g\n", energy(envelope));
}
